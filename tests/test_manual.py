"""Runs the manual's commands and examples on toy data, with a few seconds for each."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from annotated_samples import write_layout
from samples import part, write_class_folders
from signal_samples import write_bearings
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import flawsmith
from flawsmith import pretrained
from flawsmith.cli.main import app
from flawsmith.judges.registry import JUDGES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    # Under torchrun the words are the same, and test_team.py starts it.
    return [
        shlex.split(found[1], True) for line in lines if (found := re.match(r"(?:torchrun.* )?flawsmith (.*)", line))
    ]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A working folder with all that the manual names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("flawsmith.api.timing.parse_seconds", lambda _: 3.0)
    monkeypatch.setattr("flawsmith.selection.search.MOST_SEEDS", 1)
    monkeypatch.setattr("flawsmith.selection.trial.MOST_SEEDS", 2)
    monkeypatch.setattr("flawsmith.metrics.features.INPUT_SIDES", {"dinov2-small": 224, "resnet18": 32})
    for judge in JUDGES.values():
        monkeypatch.setattr(judge, "full_steps", 4)
    for name in ("DATA", "parts", "new_images"):
        write_class_folders(tmp_path / name, 2, ("good", "spot"))
    write_layout(tmp_path / "my_yolo_set", "yolo boxes")
    shutil.copytree(write_bearings(tmp_path / "bearings"), tmp_path / "new_recordings")
    Path("train.py").write_text("print(0.5)")


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_commands(page, desk, monkeypatch):
    # The studies have tests of their own, so only their options are checked here.
    studied = SimpleNamespace(tables=[], summary="", out=Path())
    monkeypatch.setattr(flawsmith, "reproduce", mock.create_autospec(flawsmith.reproduce, return_value=studied))
    for words in commands(page):
        if "--judge-command" in words:  # it is stopped when time runs out, and ends by itself long before this
            monkeypatch.setattr("flawsmith.api.timing.parse_seconds", lambda _: 600.0)
        done = CliRunner().invoke(
            app, [re.sub("^python ", lambda _: f'"{sys.executable}" ', word).replace("200", "2") for word in words]
        )
        assert done.exit_code == 0, (words, done.output)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_examples(page, desk):
    rng, labels = np.random.default_rng(0), ["good", "scratch"] * 4
    given = {"flawsmith": flawsmith, "images": [part(rng, label) for label in labels], "labels": labels}
    given |= {"X": rng.normal(size=(12, 256)), "y": np.arange(12) < 3}
    given |= {"my_features": StandardScaler(), "my_classifier": LogisticRegression()}
    for block in blocks(page, "python"):
        exec(re.sub(r"steps=\d+", "steps=2", block), given)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.is_file()
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


OFFLINE = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("it went online")

sys.addaudithook(refuse)
sys.path.insert(0, "installed")
import flawsmith.cli.main
assert "installed" in flawsmith.cli.main.__file__
flawsmith.cli.main.main()
"""


def test_the_wheel_runs_the_main_job_without_a_network(parts, tmp_path, monkeypatch):
    (tmp_path / "weights").mkdir()
    shutil.copy(pretrained.weights_file("resnet18"), tmp_path / "weights/resnet18.a1_in1k.safetensors")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    install = "-m pip install --quiet --no-deps --no-index --no-build-isolation --target installed"
    subprocess.run([sys.executable, *install.split(), ROOT], check=True)
    job = "augment parts -o out --weights weights --time 10 --per-class 4"
    subprocess.run([sys.executable, "-c", OFFLINE, *job.split()], check=True)
    assert "accuracy" in Path("out/report.html").read_text(encoding="utf-8")
