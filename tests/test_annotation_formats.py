import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
import supervision as sv
import yaml
from annotated_samples import LAYOUTS, NAMES, SIZE, put, write_layout
from pycocotools.coco import COCO
from samples import snapshot

import flawsmith
from flawsmith import InputError
from flawsmith.data.defects import Defect
from flawsmith.formats.outlines import from_polygons, to_polygons
from flawsmith.formats.writing import write_dataset
from flawsmith.imaging.geometry import blur
from flawsmith.painting.windows import solid


def boxes(item):
    return sorted((defect.label, *np.round(defect.box, 2).tolist()) for defect in item.defects)


def drawn(item):
    mask = np.zeros(item.size, bool)
    for defect in item.defects:
        defect.draw(mask)
    return mask


def augmented(root, layout, **options):
    """Write a data set to root/data and a larger one to root/out, and return the synthetic items."""
    write_layout(root / "data", layout, **options)
    data = flawsmith.load(root / "data")
    samples = flawsmith.generate(flawsmith.fit(data, method="transplant"), per_class=4).items
    return write_dataset(data, samples, root / "out", other_files=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_found_and_read(layout, tmp_path):
    parts = write_layout(tmp_path, layout)
    found = flawsmith.inspect(tmp_path)
    assert (found["format"], found["task"], found["problems"]) == (*LAYOUTS[layout][2:], [])
    assert (found["items"], found["clean"]) == (len(parts), 6)
    for item in flawsmith.load(tmp_path).items:
        assert boxes(item) == sorted(parts[Path(item.name).stem][1])
        assert drawn(item).sum() == 120 * len(item.defects)


@pytest.mark.parametrize("clean", [6, 0])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_written_labels_read_back_exactly(layout, clean, tmp_path):
    if layout == "mvtec" and not clean:
        pytest.skip("the layout is defined by its clean images")
    added = augmented(tmp_path, layout, clean=clean)
    again = flawsmith.load(tmp_path / "out")
    by_name = {item.name: item for item in again.items}
    assert (again.layout.name, len(again), len(added)) == (LAYOUTS[layout][2], len(again.real()) + 8, 8)
    for item in added:
        assert by_name[item.name].labels == item.labels
        assert by_name[item.name].split == "train"
        assert "test" not in item.name
        np.testing.assert_array_equal(drawn(by_name[item.name]), drawn(item))
    before, after = snapshot(tmp_path / "data"), snapshot(tmp_path / "out")
    assert {name for name in before if before[name] != after[name]} <= {"annotations.json", "ImageSets/Main/train.txt"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_saved_model_writes_the_same_layout(layout, tmp_path):
    write_layout(tmp_path / "data", layout)
    flawsmith.fit(tmp_path / "data", tmp_path / "model", method="paste")
    shutil.rmtree(tmp_path / "data")
    made = flawsmith.generate(tmp_path / "model", tmp_path / "out", per_class=2)
    again = {item.name: item for item in flawsmith.load(tmp_path / "out").items}
    assert len(again) == 4
    for item in made.items:
        assert again[item.name].labels == item.labels
        np.testing.assert_array_equal(drawn(again[item.name]), drawn(item))


@pytest.mark.parametrize("layout", ["coco polygons", "coco rle"])
def test_pycocotools_agrees_and_real_entries_are_unchanged(layout, tmp_path):
    added = augmented(tmp_path, layout, clean=0)
    before, after = (json.loads((tmp_path / side / "annotations.json").read_text()) for side in ("data", "out"))
    for key, value in before.items():
        assert value == (after[key][: len(value)] if isinstance(value, list) else after[key])
    theirs = COCO(tmp_path / "out/annotations.json")
    assert len(theirs.anns) == len(after["annotations"])
    for item in added:
        (number,) = (n for n, entry in theirs.imgs.items() if f"images/{entry['file_name']}" == item.name)
        entries = theirs.imgToAnns[number]
        np.testing.assert_array_equal(sum(theirs.annToMask(entry) for entry in entries) > 0, drawn(item))
        assert [theirs.cats[entry["category_id"]]["name"] for entry in entries] == [own.label for own in item.defects]
        assert entries[0]["by"] == "A"


@pytest.mark.parametrize("layout", ["yolo boxes", "coco boxes", "voc"])
def test_supervision_agrees(layout, tmp_path):
    added, out = augmented(tmp_path, layout), tmp_path / "out"
    load, *paths = {
        "yolo boxes": (sv.DetectionDataset.from_yolo, "images/train", "labels/train", "data.yaml"),
        "coco boxes": (sv.DetectionDataset.from_coco, "images", "annotations.json"),
        "voc": (sv.DetectionDataset.from_pascal_voc, "JPEGImages", "Annotations"),
    }[layout]
    theirs = load(*(str(out / path) for path in paths))
    for item in added:
        found = theirs.annotations[str(item.content)]
        assert [theirs.classes[number] for number in found.class_id] == [defect.label for defect in item.defects]
        np.testing.assert_allclose(found.xyxy, [d.box for d in item.defects], atol=0.01)


ULTRALYTICS = """
import json, sys
from ultralytics.data import utils, YOLODataset
utils.check_font = lambda *_: None
data = utils.check_det_dataset(sys.argv[1], autodownload=False)
labels = YOLODataset(data["train"], data=data, augment=False).labels
print(json.dumps({own["im_file"]: [own["cls"].ravel().tolist(), own["bboxes"].tolist()] for own in labels}))
"""


def test_ultralytics_agrees_and_is_led_to_the_new_data(tmp_path, monkeypatch):
    write_layout(data := tmp_path / "data", "yolo polygons")
    put(
        data / "data.yaml",
        yaml.safe_dump({"path": str(data), "train": "images/train", "val": "images/train", "names": NAMES}),
    )
    loaded = flawsmith.load(data)
    samples = flawsmith.generate(flawsmith.fit(loaded, method="paste"), per_class=3).items
    added = write_dataset(loaded, samples, tmp_path / "out")
    monkeypatch.setenv("YOLO_OFFLINE", "1")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    printed = subprocess.check_output([sys.executable, "-c", ULTRALYTICS, tmp_path / "out/data.yaml"], text=True)
    theirs = json.loads(printed.splitlines()[-1])
    for item in added:
        numbers, found = theirs[str(item.content)]
        centres, sides = np.array(found)[:, :2] * SIZE[::-1], np.array(found)[:, 2:] * SIZE[::-1]
        assert [NAMES[int(number)] for number in numbers] == [defect.label for defect in item.defects]
        np.testing.assert_allclose(
            np.hstack([centres - sides / 2, centres + sides / 2]), [d.box for d in item.defects], atol=0.01
        )


@pytest.mark.parametrize("seed", range(25))
def test_any_solid_mask_survives_being_polygons(seed):
    mask = solid(blur(np.random.default_rng(seed).normal(size=(40, 50)), 1 + seed % 3) > 0.05)
    defect = Defect.from_mask("x", mask, 7, 3)
    again = from_polygons("x", to_polygons(defect), defect.box, None)
    assert again.box == defect.box
    np.testing.assert_array_equal(again.mask, defect.mask)


def rewrite(name, old, new):
    return lambda root: put(root / name, (root / name).read_text().replace(old, new, 1))


def append(line):
    return lambda root: put(root / "labels/train/part0_0.txt", f"1 0.5 0.5 0.1 0.1\n{line}\n")


def remove(name):
    return lambda root: (root / name).unlink()


BOMB = '<!DOCTYPE a [<!ENTITY b SYSTEM "file:///etc/hostname">]><annotation><filename>&b;</filename></annotation>'
FAULTS = [
    ("yolo boxes", append("7 0.5 0.5 0.1 0.1"), r"part0_0.txt, line 2: the class id 7 is unknown"),
    ("yolo boxes", append("1 80 40 10 10"), r"part0_0.txt, line 2: the box .* is not inside"),
    ("yolo boxes", append("1 0.5 nan 0.1 0.1"), r"part0_0.txt, line 2: the box .* is not inside"),
    ("yolo boxes", append("1 0.5 0.5"), r"part0_0.txt, line 2: has 2 numbers"),
    ("yolo boxes", append("pit 0.5 0.5 0.1 0.1"), r"part0_0.txt, line 2: cannot be read"),
    ("yolo boxes", remove("images/train/part0_0.png"), r"part0_0.txt: the image .* is missing"),
    (
        "coco boxes",
        rewrite("annotations.json", '"category_id": 6', '"category_id": 2'),
        r"annotation 1: the category id 2",
    ),
    ("coco boxes", rewrite("annotations.json", "12, 10]", "900, 10]"), r"annotation 1: the box .* is not inside"),
    ("coco boxes", rewrite("annotations.json", "}]}", ""), r"annotations.json: cannot be read"),
    (
        "coco boxes",
        rewrite("annotations.json", "part0_0.png", "../../secret.png"),
        r"image 10: the image .* is missing",
    ),
    ("coco boxes", rewrite("annotations.json", '"height": 96', '"height": 200'), r"is for an image of 160×200"),
    ("coco boxes", lambda root: put(root / "annotations.json", ""), r"annotations.json: cannot be read"),
    ("voc", rewrite("Annotations/part0_0.xml", "<xmax>", "<xmax>9"), r"part0_0.xml, object 1: the box"),
    ("voc", rewrite("Annotations/part0_0.xml", "</size>", ""), r"part0_0.xml: cannot be read"),
    (
        "voc",
        lambda root: put(root / "Annotations/part0_0.xml", BOMB),
        r"part0_0.xml: cannot be read \(EntitiesForbidden",
    ),
    ("labelme", remove("part0_0.png"), r"part0_0.json: the image .* is missing"),
    ("labelme", rewrite("part0_0.json", "polygon", "blob"), r"part0_0.json, shape 1: is not a labelled shape"),
    (
        "binary masks",
        lambda root: put(root / "masks/pit/part0_0.png", np.ones((9, 8), np.uint8)),
        r"part0_0.png: has 8×9",
    ),
    ("binary masks", remove("images/pit/part0_0.png"), r"part0_0.png: the image .* is missing"),
]


@pytest.mark.parametrize(("layout", "spoil", "message"), FAULTS)
def test_faults_are_named_with_their_entry(layout, spoil, message, tmp_path):
    write_layout(tmp_path, layout)
    spoil(tmp_path)
    with pytest.raises(InputError, match=message):
        flawsmith.fit(tmp_path, method="classic")


def test_harmless_slips_are_simply_read(tmp_path):
    write_layout(tmp_path, "yolo boxes")
    (tmp_path / "data.yaml").unlink()
    put(tmp_path / "labels/train/part0_9.txt", "")
    put(tmp_path / "labels/train/part0_0.txt", f"\ufeff1.0\t{156 / 160} 0.5 {10 / 160} 0.125 \r\n\r\n")
    data = flawsmith.load(tmp_path)
    assert data.counts == {"(clean)": 6, "1": 4, "2": 4}
    assert boxes(data.items[0]) == [("1", 151, 42, 160, 54)]


def test_a_defect_image_with_an_empty_mask_is_not_taken_as_clean(tmp_path):
    write_layout(tmp_path, "binary masks")
    put(tmp_path / "masks/pit/part0_0.png", np.zeros(SIZE, np.uint8))
    assert flawsmith.load(tmp_path).real().counts == {"chip": 3, "good": 6, "pit": 2}


MASK_STYLES = {
    "red": lambda mask, _: np.dstack([mask, 0 * mask, 0 * mask]),
    "16-bit": lambda mask, _: mask.astype(np.uint16) * 257,
    "ones and 255": lambda mask, number: mask // 255 if number % 2 else mask,
    "anti-aliased": lambda mask, _: cv2.GaussianBlur(mask, (3, 3), 0),
    "in the alpha": lambda mask, _: np.dstack([np.full_like(mask, 255)] * 3 + [mask]),
}


@pytest.mark.parametrize("style", MASK_STYLES)
def test_binary_masks_as_tools_save_them(style, tmp_path):
    write_layout(tmp_path / "data", "binary masks")
    for number, path in enumerate(sorted(tmp_path.glob("data/masks/*/*"))):
        put(path, MASK_STYLES[style](cv2.imread(str(path), 0), number))
    data = flawsmith.load(tmp_path / "data")
    assert data.counts == {"chip": 3, "good": 6, "pit": 3}
    assert {drawn(item).sum() for item in data.items} == {0, 120}
    flawsmith.generate(flawsmith.fit(data, method="paste"), tmp_path / "out", per_class=2)
    assert [drawn(item).sum() for item in flawsmith.load(tmp_path / "out").items] == [120] * 4


def test_a_part_of_an_indexed_set_has_the_class_names_of_the_whole(tmp_path):
    write_layout(tmp_path, "indexed masks")
    (tmp_path / "class_names.txt").unlink()
    assert flawsmith.load(tmp_path).defects == ["class 1", "class 2"]
    for path in tmp_path.glob("*/part0_[3-6].png"):
        path.unlink()
    assert flawsmith.load(tmp_path).defects == ["class 1"]


def test_yolo_in_other_folders_with_stray_files_and_a_stated_split(tmp_path):
    write_layout(tmp_path, "yolo boxes")
    (tmp_path / "labels").rename(tmp_path / "Annotations")
    put(tmp_path / "notes.json", '{"categories": []}')
    put(tmp_path / "images/later/new.png", np.zeros(SIZE, np.uint8))
    put(tmp_path / "metadata.csv", "file,split\nimages/train/part0_0.png,test")
    found = flawsmith.inspect(tmp_path)
    assert (found["classes"], found["splits"]) == ({"chip": 4, "pit": 4}, {"train": 12, "test": 1, "unused": 1})
    with pytest.raises(InputError, match="mark it as a defect"):
        flawsmith.load(tmp_path, good="pit")


def test_public_coco_and_labelme_samples(shared, tmp_path):
    expected = json.loads((shared / "formats/expected.json").read_text())
    (item,) = flawsmith.load(shared / "formats/coco-polygon").items
    assert [own.mask.sum() for own in item.defects] == [
        o["mask_pixels"] for o in expected["coco-polygon/annotations.json"]["objects"]
    ]

    shutil.copytree(shared / "formats/coco-rle", tmp_path / "rle", copy_function=shutil.copyfile)
    put(tmp_path / "rle/000000439180.jpg", np.zeros((360, 640), np.uint8))
    for item in flawsmith.load(tmp_path / "rle").items:
        name = "instances_val" if item.name == "b.jpg" else "compressed_rle"
        assert [own.mask.sum() for own in item.defects] == [
            o["mask_pixels"] for o in expected[f"coco-rle/{name}.json"]["objects"]
        ]

    for item in flawsmith.load(shared / "formats/labelme").items:
        own = expected[f"labelme/{Path(item.name).stem}.json"]
        assert (item.size, Counter(defect.label for defect in item.defects)) == (
            (own["height"], own["width"]),
            own["classes"],
        )


def test_public_palette_mask(shared, tmp_path):
    for folder, name in (("images", "coco-polygon/JPEGImages/2011_000025.jpg"), ("masks", "mask/2011_000025.png")):
        (tmp_path / folder).mkdir()
        shutil.copy(shared / "formats" / name, tmp_path / folder)
    pixels = Counter()
    for defect in flawsmith.load(tmp_path).items[0].defects:
        pixels[defect.label] += defect.mask.sum()
    assert pixels == {"class 6": 118222, "class 7": 7256}
