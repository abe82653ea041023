"""Two processes under torchrun, and judges side by side in one."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from annotated_samples import write_layout
from samples import snapshot, write_class_folders
from signal_samples import write_bearings

import flawsmith
from flawsmith import parallel
from flawsmith.data.parcels import Parcels
from flawsmith.errors import InputError, TrainingError
from flawsmith.training import lanes

pytestmark = pytest.mark.xdist_group("team")
forks = pytest.mark.skipif(sys.platform != "linux" or torch.accelerator.is_available(), reason="needs to fork")


def torchrun(*arguments):
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command += ["--nproc-per-node=2", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("team")
    write_class_folders(root / "parts")
    write_layout(root / "labelled", "coco polygons")
    flawsmith.fit(root / "labelled", root / "painter", method="transplant")
    flawsmith.fit(write_bearings(root / "bearings", (1400, 1500), seconds=1), root / "waves", method="transfer")
    write_bearings(root / "test", seconds=0.5, seed=1)
    done = torchrun(Path(__file__).with_name("team_member.py"), root)
    assert done.returncode == 0, done.stderr
    return root


@pytest.mark.parametrize("method", ["wgan-gp", "projected-gan"])
def test_the_members_end_with_one_model(root, method):
    seeds, steps, weights = zip(*(torch.load(root / f"{method} {rank}.pt") for rank in (0, 1)), strict=True)
    assert seeds[0] != seeds[1]  # so they drew different batches
    assert steps[0] == steps[1]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_leader_alone_writes(root):
    assert [len(list((root / f"member {rank}").iterdir())) for rank in (0, 1)] == [5, 0]


@pytest.mark.parametrize("name", ["painter", "waves"])
def test_a_team_generates_the_files_of_one_process(root, name, tmp_path):
    flawsmith.generate(root / name, tmp_path / "alone", per_class=40)
    assert snapshot(root / "member 0" / name) == snapshot(tmp_path / "alone")


def test_a_team_compares_as_one_process_does(root, tmp_path):
    shared = json.loads((root / "member 0/compared/result.json").read_text())["methods"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("flawsmith.judges.diagnoser.Diagnoser.full_steps", 8)
        patch.setattr("flawsmith.selection.trial.MOST_SEEDS", 2)
        alone = flawsmith.compare(
            root / "bearings", tmp_path / "out", methods=list(shared), per_class=8, test=root / "test"
        ).methods
    assert len(shared) == 3
    for name, own in shared.items():
        assert own["augmented"] == pytest.approx(alone[name]["augmented"], abs=0.02)
        assert own["quality"]["kid"] == pytest.approx(alone[name]["quality"]["kid"], rel=1e-3)


def test_the_arms_that_are_left_are_shared_out(root):
    assert {(root / f"arms {rank}").read_text() for rank in (0, 1)} == {
        str({"a": 0, "b": "from an earlier run", "c": 1, "d": 0})
    }


def test_the_command_under_torchrun_speaks_once(parts, tmp_path):
    done = torchrun("-m", "flawsmith", "fit", parts, "-o", tmp_path / "model", "--method", "dcgan", "--steps", 2)
    assert (done.returncode, done.stdout.count("Saved dcgan")) == (0, 1)
    assert len(flawsmith.generate(tmp_path / "model", per_class=1)) == 2


@pytest.fixture
def two_lanes(monkeypatch):
    monkeypatch.setattr(lanes, "cores", lambda: 2)


@forks
def test_jobs_come_back_in_order_from_two_processes(two_lanes, parts):
    items = flawsmith.load(parts).items[:5]
    found = lanes.side_by_side([partial(lambda own: (own, os.getpid()), item) for item in items], Parcels(items))
    assert all(item is own for item, (own, _) in zip(items, found, strict=True))
    assert len({process for _, process in found}) == 2


@forks
def test_a_failure_in_another_lane_is_raised(two_lanes):
    def refuse():
        raise InputError("a cause")

    with pytest.raises(InputError, match="a cause"):
        lanes.side_by_side([int, refuse], Parcels([]))
    with pytest.raises(TrainingError, match="killed"):
        lanes.side_by_side([int, partial(os._exit, 9)], Parcels([]))


@forks
def test_judges_side_by_side_score_as_they_do_in_turn(parts, tmp_path, monkeypatch):
    monkeypatch.setattr("flawsmith.judges.classifier.Classifier.full_steps", 8)

    def scores(cores):
        monkeypatch.setattr(lanes, "cores", lambda: cores)
        return flawsmith.compare(parts, tmp_path / str(cores), methods=["classic"], per_class=4).methods["classic"]

    with lanes._one_thread():
        assert scores(2) == scores(1)


@pytest.mark.parametrize(("quota", "asked", "cores"), [(2, "", 2), (8, "3", 3), (2, "64", 2)])
def test_the_cores_keep_to_the_quota(quota, asked, cores, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: quota)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert parallel.cores.__wrapped__() == cores
