import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from samples import part, snapshot, write_class_folders

import flawsmith
from flawsmith import InputError
from flawsmith.formats.writing import write_dataset

COUNTS = {"good": 6, "line": 6, "spot": 6}


def rows_of(parts):
    return [(path.relative_to(parts).as_posix(), f"pièce {path.stem[-1]}") for path in sorted(parts.glob("*/*"))]


def test_inspect_counts_and_ignores_litter(parts):
    (parts / "__MACOSX/spot").mkdir(parents=True)
    for litter in ("__MACOSX/spot/._a.png", "spot/._b.png", "spot/Thumbs.db", "notes.txt"):
        (parts / litter).write_text("x")
    (parts / "spot/spot_0.png").rename(parts / "spot/斑点 0.PNG")
    found = flawsmith.inspect(parts)
    assert (found["kind"], found["items"], found["classes"], found["good"]) == ("images", 18, COUNTS, "good")
    assert found["warnings"] == []


def test_splits_wrappers_and_spellings(tmp_path):
    write_class_folders(tmp_path / "export/Train")
    write_class_folders(tmp_path / "export/valid", count=2, seed=1)
    (tmp_path / "export/valid/spot").rename(tmp_path / "export/valid/Spot")
    found = flawsmith.inspect(tmp_path)
    assert (found["splits"], found["classes"]) == ({"train": 18, "val": 6}, dict.fromkeys(COUNTS, 8))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("mark", "ending", "title"), [(",", "\n", ""), (";", "\r\n", "Line 4;\r\n\r\n"), ("\t", "\r", "")]
)
def test_metadata_as_spreadsheets_save_it(parts, tmp_path, encoding, mark, ending, title):
    lines = [("File Name", "GROUP", "note"), *((n.replace("/", "\\"), group, "x") for n, group in rows_of(parts))]
    original = (title + ending.join(mark.join(line) for line in lines)).encode(encoding)
    (parts / "metadata.csv").write_bytes(original)
    data = flawsmith.load(parts)
    assert [(item.name, item.group) for item in data.items] == rows_of(parts)

    samples = flawsmith.generate(flawsmith.fit(data, method="classic"), per_class=2).items
    added = write_dataset(data, samples, tmp_path / "out")
    assert (tmp_path / "out/metadata.csv").read_bytes().startswith(original)
    groups = {item.name: item.group for item in flawsmith.load(tmp_path / "out").items}
    assert [groups[item.name] for item in added] == [item.sources[0].group for item in added]


def test_a_flat_folder_takes_its_labels_from_metadata(parts, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    with (flat / "metadata.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "label"), *((path.stem, path.parent.name) for path in parts.glob("*/*"))])
    for path in parts.glob("*/*"):
        shutil.copy(path, flat)
    assert flawsmith.load(flat).counts == COUNTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name;part\na;b", "no header row"),
        ("file,group\nnowhere.png,1", "none of its files exists"),
        ("file,group\nspot/spot_0.png,1\nspot/spot_0.png,2", "line 3"),
        ("file,label\nspot/spot_0.png,line\nspot/spot_1.png,spot", "Make the two agree"),
        ("file,split\nspot/spot_0.png,holdout", "Use train, val or test"),
    ],
)
def test_ambiguous_metadata_is_named(parts, text, message):
    (parts / "metadata.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        flawsmith.load(parts)


def test_inspect_lists_every_problem_in_one_pass(parts):
    (parts / "empty").mkdir()
    (parts / "single").mkdir()
    shutil.copy(parts / "spot/spot_0.png", parts / "single/only.png")
    (parts / "line/line_0.png").write_bytes((parts / "line/line_0.png").read_bytes()[:200])
    problems = "\n".join(flawsmith.inspect(parts)["problems"])
    assert all(name in problems for name in ("empty", "only.png", "line_0.png"))


def test_inspect_warns_of_duplicates_across_splits_and_of_giveaways(tmp_path):
    write_class_folders(tmp_path / "train", labels=("good", "spot"))
    write_class_folders(tmp_path / "train", labels=("line",), size=(40, 40))
    (tmp_path / "test/spot").mkdir(parents=True)
    Image.open(tmp_path / "train/spot/spot_1.png").save(tmp_path / "test/spot/again.png")
    warnings = "\n".join(flawsmith.inspect(tmp_path)["warnings"])
    assert "different splits" in warnings
    assert "size alone gives away: line" in warnings


def test_our_own_output_never_passes_for_real(parts, tmp_path):
    data = flawsmith.load(parts)
    write_dataset(data, flawsmith.generate(flawsmith.fit(data, method="classic"), per_class=3).items, tmp_path / "a")
    again = flawsmith.load(tmp_path / "a")
    model = flawsmith.fit(again, method="classic")
    assert model.method.examples.counts == COUNTS
    write_dataset(again, flawsmith.generate(model, per_class=3, seed=1).items, tmp_path / "b")
    first, second = snapshot(tmp_path / "a"), snapshot(tmp_path / "b")
    assert len(second) == len(first) + 6
    assert first.items() <= second.items()


def test_arrays_load_and_serve_as_a_torch_dataset():
    rng = np.random.default_rng(0)
    images = np.stack([part(rng, label) for label in ("good", "spot") * 2])
    served = flawsmith.TorchDataset((images, ["good", "spot"] * 2))
    image, number = served[1]
    assert (len(served), served.classes[number]) == (4, "spot")
    np.testing.assert_allclose(image[0], images[1] / 255, atol=1e-6)
    with pytest.raises(InputError, match="cannot name a class folder"):
        flawsmith.load(images, ["../up"] * 4)
    with pytest.raises(InputError, match="floats from 0 to 1"):
        flawsmith.load(images.astype(float), ["a"] * 4)
