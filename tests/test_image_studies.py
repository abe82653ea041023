import json

import pytest
from annotated_samples import write_layout
from samples import write_class_folders

import flawsmith
from flawsmith.progress import Listener, listening
from flawsmith.studies import acgan, cbam_dcgan, gan_bench
from flawsmith.training import loop


@pytest.fixture(autouse=True)
def short_studies(monkeypatch):
    monkeypatch.setattr(gan_bench.GanBench, "equal_steps", lambda *_: 3)
    monkeypatch.setattr(acgan._Bench, "plan_steps", lambda _: (6, 0))
    monkeypatch.setattr(acgan, "SEEDS", 2)
    monkeypatch.setattr(acgan, "PER_IMAGE", 2)
    monkeypatch.setattr(acgan, "GAN_SHARE", 0.001)


def outcomes(result):
    return {claim["claim"]: claim["outcome"] for claim in result.claims}


def test_the_cbam_study_resumes_arm_by_arm(parts, tmp_path, monkeypatch):
    built, build = [], gan_bench.GanBench._build

    def interrupted(bench, arm):
        built.append(arm)
        if len(built) == 4:
            raise KeyboardInterrupt
        return build(bench, arm)

    monkeypatch.setattr(gan_bench.GanBench, "_build", interrupted)
    with pytest.raises(KeyboardInterrupt):
        flawsmith.reproduce("cbam-dcgan", parts, tmp_path / "out")
    result = flawsmith.reproduce("cbam-dcgan", parts, tmp_path / "out")
    assert len(built) == 8 + 1
    assert [row[0] for row in result.tables[0]["rows"]][:8] == [*cbam_dcgan.ABLATION, *cbam_dcgan.RIVALS]
    *untrained, real = (float(row[1]) for row in result.tables[0]["rows"])
    assert real < min(untrained)


def test_the_fitted_study_says_that_class_folders_cannot_test_a_detector(parts, tmp_path):
    result = flawsmith.reproduce("fitted-wgan", parts, tmp_path / "out")
    assert outcomes(result)["The generated images improve a detector"] == "untested"
    assert outcomes(result)["The sampled noise has the images' grey levels"] in ("held", "failed")
    assert (tmp_path / "out/report.html").read_text().count("<img") == 4


def test_the_fitted_study_trains_a_detector_on_boxes(tmp_path):
    write_layout(tmp_path / "data", "voc")
    result = flawsmith.reproduce("fitted-wgan", tmp_path / "data", tmp_path / "out", time=25)
    assert [row[0] for row in result.tables[-1]["rows"]] == ["real only", "with fitted-wgan"]


def test_the_acgan_study(tmp_path):
    flawsmith.reproduce("acgan", write_class_folders(tmp_path / "data", size=(40, 56)), tmp_path / "out")
    accuracy, likeness = json.loads((tmp_path / "out/result.json").read_text())["tables"]
    assert [row[0] for row in accuracy["rows"]] == ["Raw", "Affine", "ACGAN", "Affine and ACGAN"]
    assert all(float(random) <= float(nearest) < 0.9 for _, random, nearest, _ in likeness["rows"])


def test_the_paper_preset_gives_its_estimate_first_and_resumes(parts, tmp_path, monkeypatch):
    class Stopping(Listener):
        def note(self, text):
            notes.append(text)
            raise KeyboardInterrupt

    notes = []
    monkeypatch.setattr(loop, "LONG_SECONDS", 1)
    monkeypatch.setattr(loop, "TIMED_STEPS", 3)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    for _ in range(2):
        with listening(Stopping()), pytest.raises(KeyboardInterrupt):
            flawsmith.fit(parts, tmp_path / "model", method="cbam-dcgan", preset="paper")
    # 2,500 epochs of 18 images in batches of 8 are 7,500 steps.
    assert [note.split()[1] for note in notes] == ["7,495", "7,491"]
