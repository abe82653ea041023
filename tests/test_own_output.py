"""What we wrote reads back exactly, and never passes for real."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from annotated_samples import put
from layout_samples import EVERY_LAYOUT, RECORDERS, described, write_any

import flawsmith
from flawsmith import InputError
from flawsmith.api.preparing import prepare
from flawsmith.formats.writing import write_dataset
from flawsmith.progress import listener


def fitted(data):
    if data.kind == "signals":
        return flawsmith.fit(data, method="surrogate", window=64)
    return flawsmith.fit(data, method="paste" if data.annotated else "classic")


def enlarged(root, layout, seed=0):
    """Writes root/data, the same with synthetic files as root/mixed, and those alone as root/made."""
    data = flawsmith.load(write_any(root / "data", layout, seed))
    samples = flawsmith.generate(fitted(data), per_class=2, seed=seed).items
    write_dataset(data.having([]), samples, root / "made")
    return data, write_dataset(data, samples, root / "mixed", other_files=True)


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(EVERY_LAYOUT)))
def test_each_layout_reads_back_and_trains_on_the_real_files_alone(seed, layout, tmp_path):
    data, added = enlarged(tmp_path, layout, seed)
    again = flawsmith.load(tmp_path / "mixed")
    assert [described(item) for item in again.real().items] == [described(item) for item in data.items]
    read = {item.name: item for item in again.items if item.synthetic}
    assert len(read) == len(added) == 4
    for item in added:
        assert read[item.name].labels == item.labels
        if layout in RECORDERS:
            np.testing.assert_allclose(read[item.name].samples(), item.samples(), atol=1e-4)
    assert not any(item.synthetic for item in fitted(again).method.examples.items)
    found = flawsmith.inspect(again)
    assert (found["synthetic"], found["problems"]) == (4, [])

    for use in (
        fitted,
        lambda made: flawsmith.score(made, data),
        lambda made: prepare(data, made, None, None, 0, None),
    ):
        with pytest.raises(InputError, match="synthetic files only"):
            use(flawsmith.load(tmp_path / "made"))


def test_synthetic_files_are_no_backgrounds(tmp_path):
    data, _ = enlarged(tmp_path, "yolo boxes")
    with pytest.raises(InputError, match="synthetic files only"):
        flawsmith.generate(fitted(data), per_class=1, onto=tmp_path / "made")
    samples = flawsmith.generate(fitted(data), per_class=4, onto=tmp_path / "mixed").items
    assert {source.synthetic for item in samples for source in item.sources} == {False}


def test_synthetic_files_in_a_test_split_are_not_scored(tmp_path):
    enlarged(tmp_path / "other", "class folders", seed=1)
    write_any(tmp_path / "data/train", "class folders")
    shutil.copytree(tmp_path / "other/mixed", tmp_path / "data/test")
    for prepared in (
        prepare(tmp_path / "data", None, None, None, 0, None),
        prepare(tmp_path / "data/train", tmp_path / "other/mixed", None, None, 0, None),
    ):
        assert [item.synthetic for item in prepared.test.items] == [False] * 6
    assert "4 synthetic files lie in a held-out split" in " ".join(flawsmith.inspect(tmp_path / "data")["warnings"])


def test_the_output_folder_stands_for_its_data_set(tmp_path):
    enlarged(tmp_path, "class folders")
    shutil.copytree(tmp_path / "mixed", tmp_path / "out/dataset")
    for name in ("result.json", "synthetic.csv", "model/judge.json"):
        put(tmp_path / "out" / name, "{}")
    assert (
        flawsmith.load(tmp_path / "out").layout.folder.files == flawsmith.load(tmp_path / "mixed").layout.folder.files
    )


def test_synthetic_recordings_change_neither_rate_nor_channels(tmp_path):
    root = write_any(tmp_path, "csv")
    (root / "chip/part2.csv").write_text((root / "chip/part2.csv").read_text().replace("x,y", "y,x"))
    before = [(item.channels, item.rate) for item in flawsmith.load(root).items]
    RECORDERS["wav"](root / "pit/synth_00001_part1.wav", np.random.default_rng(0).normal(0, 0.1, (64, 2)))
    assert [(item.channels, item.rate) for item in flawsmith.load(root).real().items] == before


def test_predict_says_that_files_are_synthetic(monkeypatch):
    stored, notes = Path(__file__).parent / "stored/format-1/signals", []
    monkeypatch.setattr(type(listener()), "note", lambda _, text: notes.append(text))
    flawsmith.predict(stored, flawsmith.generate(stored, per_class=1))
    assert ["2 files are synthetic" in note for note in notes] == [True]
