import json
import shutil
import subprocess
import sys

import pytest
from samples import snapshot
from typer.testing import CliRunner

from flawsmith import pretrained
from flawsmith.cli.main import app
from flawsmith.errors import InputError


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.mark.parametrize("arguments", [["--help"], ["augment", "--help"], ["methods"], ["inspect", "."]])
def test_quick_commands_do_not_import_torch(arguments, parts):
    command = [sys.executable, "-X", "importtime", "-m", "flawsmith", *arguments]
    imports = subprocess.run(command, cwd=parts, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports
    assert " torch" not in imports


def test_fit_generate_and_score(parts, tmp_path):
    assert "projected-gan" in [entry["name"] for entry in json.loads(run("methods", "--json").stdout)]
    assert json.loads(run("inspect", parts, "--json").stdout)["items"] == 18
    assert run("fit", parts / "spot", "-o", tmp_path / "model", "--method", "dcgan", "--steps", 2).exit_code == 0
    assert "Wrote 5" in run("generate", tmp_path / "model", "-o", tmp_path / "new", "--per-class", 5).stdout
    assert len(list((tmp_path / "new").glob("synth_*.png"))) == 5
    assert "5 synthetic against 18 real" in run("score", parts, tmp_path / "new", "--features", "resnet18").stdout


def test_augment_and_predict(parts, tmp_path):
    done = run("augment", parts, "-o", tmp_path / "out", "--method", "classic", "--per-class", 2, "--val", 0.3)
    assert json.loads((tmp_path / "out/result.json").read_text())["summary"] in done.stdout
    assert run("predict", tmp_path / "out", parts / "line/line_0.png").stdout.split()[-2] == "line"


BAD_INPUT = {
    "no images": (lambda data: [shutil.rmtree(folder) for folder in data.iterdir()], [], "holds no images"),
    "unreadable": (lambda data: (data / "spot/bad.jpg").write_text("no"), [], "bad.jpg: cannot be read"),
    "empty class": (lambda data: (data / "dent").mkdir(), [], "dent: this class folder is empty"),
    "class of one": (lambda data: [p.unlink() for p in data.glob("spot/*[1-5].png")], [], "only training image"),
    "loose image": (lambda data: shutil.copy(data / "spot/spot_0.png", data), [], "has no class"),
    "one class": (lambda data: [shutil.rmtree(data / name) for name in ("good", "line")], [], "one class only"),
    "existing OUT": (lambda data: (data.parent / "out/mine").mkdir(parents=True), [], "already exists"),
    "method": (None, ["--method", "projected"], "Did you mean projected-gan?"),
    "good": (None, ["--good", "fine"], "Choose from: good, line, spot"),
    "val": (None, ["--val", "20"], "not a fraction"),
    "count": (None, ["--per-class", "0"], "at least 1"),
    "test": (None, ["--test", "nowhere"], "nowhere: no such folder"),
    "recipe": (None, ["--recipe", "nowhere.json"], "nowhere.json: cannot be read"),
}


@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_is_named_before_any_training(case, parts, tmp_path, monkeypatch):
    spoil, options, message = BAD_INPUT[case]
    if spoil:
        spoil(parts)
    before = snapshot(tmp_path), sorted(tmp_path.iterdir())
    monkeypatch.setattr("flawsmith.api.augmenting.run", lambda *_: pytest.fail("training began"))
    done = run("augment", parts, "-o", tmp_path / "out", *options)
    assert done.exit_code == 2
    assert message in done.stderr
    assert (snapshot(tmp_path), sorted(tmp_path.iterdir())) == before


def test_output_inside_the_input_is_refused(parts):
    assert "inside the input" in run("augment", parts, "-o", parts / "out").stderr
    assert len(list(parts.iterdir())) == 3


def test_weights_come_from_a_named_folder_or_the_message_says_how(tmp_path, monkeypatch):
    downloaded = pretrained.weights_file("resnet18")
    monkeypatch.setenv("FLAWSMITH_WEIGHTS", str(tmp_path))
    with pytest.raises(InputError, match=r"Download https://huggingface.co/timm/resnet18.* as resnet18.a1_in1k.safet"):
        pretrained.pretrained_network("resnet18")
    shutil.copy(downloaded, tmp_path / "resnet18.a1_in1k.safetensors")
    assert pretrained.pretrained_network("resnet18").num_features == 512


@pytest.mark.parametrize("options", [[], ["--signals"]])
def test_demo(options, tmp_path):
    done = run("demo", "-o", tmp_path / "demo", "--time", 10, "--method", "recut" if options else "classic", *options)
    result = json.loads((tmp_path / "demo/result.json").read_text())
    assert result["summary"] in done.stdout
    assert len(list((tmp_path / "demo/dataset/train").rglob("synth_*"))) == sum(result["added"].values()) > 0
