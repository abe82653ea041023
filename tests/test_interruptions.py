"""Ctrl-C, a kill and a full disk: the input stays, nothing looks finished, and the same command goes on."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from annotated_samples import write_layout
from samples import snapshot, write_class_folders

import flawsmith
from flawsmith.api.preparing import checkpoint_folder
from flawsmith.errors import InputError
from flawsmith.judges.classifier import Classifier
from flawsmith.progress import Listener, listening
from flawsmith.storage.staging import Stage
from flawsmith.training.supervised import SupervisedLesson

SEEDS = 2


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(Classifier, "full_steps", 4)
    monkeypatch.setattr("flawsmith.selection.trial.MOST_SEEDS", SEEDS)
    monkeypatch.setattr("flawsmith.training.lanes.cores", lambda: 1)


@pytest.fixture
def job(tmp_path):
    parts, test = (write_class_folders(tmp_path / name, 3, seed=seed) for seed, name in enumerate(("parts", "test")))
    return lambda out: flawsmith.augment(parts, tmp_path / out, test=test, method="classic", per_class=3)


def visible(folder):
    return {name: content for name, content in snapshot(folder).items() if not name.startswith(".")}


class Interrupts(Listener):
    def __init__(self, stage):
        self.stage = stage

    def update(self, stage, fraction):
        if stage.endswith(self.stage):
            raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("stage", "trainings_left"), [("reading", 4), ("writing samples", 4), ("real only/seed 2", 2), ("writing", 0)]
)
def test_after_ctrl_c_only_the_unfinished_judges_train(job, tmp_path, monkeypatch, stage, trainings_left):
    undisturbed, before = job("undisturbed"), visible(tmp_path)
    with listening(Interrupts(stage)), pytest.raises(KeyboardInterrupt):
        job("out")
    assert visible(tmp_path) == before
    steps, step = [], SupervisedLesson.step
    monkeypatch.setattr(SupervisedLesson, "step", lambda own: (steps.append(1), step(own))[1])
    assert job("out").gain == undisturbed.gain
    assert len(steps) == trainings_left * Classifier.full_steps
    assert snapshot(tmp_path / "out/dataset") == snapshot(tmp_path / "undisturbed/dataset")
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("failing", ["scratch", "kept", "dataset", "synthetic.csv", "examples", "report", "result"])
def test_a_full_disk_leaves_no_output(job, tmp_path, monkeypatch, failing):
    before, opened = visible(tmp_path), Path.open

    def full(path, mode="r", *more, **options):
        if "w" in mode and failing in str(path).partition(".partial")[2]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return opened(path, mode, *more, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", full)
        patch.setattr("shutil.copyfile", lambda source, path: path.write_bytes(source.read_bytes()))
        patch.setattr("flawsmith.formats.writing.reflink", shutil.copyfile)
        with pytest.raises(OSError, match="space"):
            job("out")
    assert visible(tmp_path) == before
    assert job("out").added == {"good": 0, "line": 3, "spot": 3}


def test_judges_of_an_interrupted_run_are_not_used_once_a_label_has_changed(tmp_path):
    write_layout(tmp_path / "data", "voc")
    stage = Stage(tmp_path, tmp_path, tmp_path)
    first, again = (checkpoint_folder(stage, flawsmith.load(tmp_path / "data")) for _ in range(2))
    os.utime(min(tmp_path.rglob("*.xml")), (0, 0))
    assert first == again != checkpoint_folder(stage, flawsmith.load(tmp_path / "data"))


KILLED = """
import os, sys, flawsmith
from flawsmith.progress import Listener, listening
from flawsmith.training import loop

class Dies(Listener):
    def update(self, stage, fraction):
        if stage == "picture" and fraction > 0.5:
            os._exit(9)

loop.CHECKPOINT_SECONDS = 0
with listening(Dies()):
    flawsmith.fit(*sys.argv[1:], method="dcgan", steps=6)
"""


def test_after_a_kill_the_same_command_gives_the_same_model(parts, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, parts, tmp_path / "model"]).returncode == 9
    assert not (tmp_path / "model").exists()
    heard = Listener()
    heard.update = lambda stage, fraction: done.append(round(6 * fraction))
    done = []
    with listening(heard):
        flawsmith.fit(parts, tmp_path / "model", method="dcgan", steps=6)
    assert done == [4, 5, 6]
    flawsmith.fit(parts, tmp_path / "undisturbed", method="dcgan", steps=6)
    assert snapshot(tmp_path / "model") == snapshot(tmp_path / "undisturbed")


@pytest.mark.parametrize(("data", "out"), [("a", "a"), ("a", "a/good/b"), ("b/a", "b"), (".b.partial/draft", "b")])
def test_nested_folders_destroy_nothing(tmp_path, data, out):
    before = snapshot(write_class_folders(tmp_path / data, 2))
    with pytest.raises(InputError):
        flawsmith.augment(tmp_path / data, tmp_path / out)
    assert snapshot(tmp_path / data) == before


def test_editing_the_output_never_changes_the_input(job, tmp_path):
    before = snapshot(tmp_path / "parts")
    (tmp_path / "parts/good/good_0.png").chmod(0o444)
    for path in (job("out").out / "dataset").glob("*/*"):
        assert path.stat().st_mode & 0o200
        with path.open("r+b") as file:
            file.write(b"edited")
    assert snapshot(tmp_path / "parts") == before
