"""Every layout, as Windows, macOS, spreadsheets and labelling tools save it."""

import json
import re
import shutil
import unicodedata

import numpy as np
import pytest
import yaml
from annotated_samples import NAMES, SIZE, index_mask, put, write_layout
from layout_samples import EVERY_LAYOUT, reading, write_any
from samples import write_class_folders

import flawsmith
from flawsmith import InputError
from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.formats.recordings import open_tape
from flawsmith.formats.text import START_BYTES, read_start, read_text
from flawsmith.formats.writing import write_dataset

TEXTS = {".txt", ".csv", ".json", ".xml", ".yaml", ".lvm"}


def rewrite(root, change, encoding="utf-8"):
    for path in root.rglob("*.*"):
        if path.suffix in TEXTS:
            path.write_bytes(change(path.read_text(encoding="utf-8")).encode(encoding))


def rename(root, change):
    for path in sorted(root.rglob("*"), reverse=True):
        path.rename(path.with_name(change(path.name)))


def worded(pit, part, encoding="utf-8", on_disk="NFC"):
    """With other names for a class and for the files."""

    def change(text):
        return re.sub(r"\bpit\b", pit, re.sub(r"part(?=\d)", part, text))

    def apply(root):
        rewrite(root, change, encoding)
        rename(root, lambda name: unicodedata.normalize(on_disk, change(name)))

    return apply, pit


def litter(root):
    for folder in [root, *(path for path in root.rglob("*") if path.is_dir())]:
        for name in ("Thumbs.db", ".DS_Store", "._part0_0.png", "~$metadata.csv", "desktop.ini"):
            (folder / name).write_bytes(b"\0\5\26\7")
    put(root / "__MACOSX/images/part0_0.json", '{"shapes": ')
    put(root / "README.roboflow.txt", "Exported in 2024")


def wrap(root):
    root.rename(inner := root.with_name("Line 4 (copy)"))
    root.mkdir()
    inner.rename(root / inner.name)


def backslashes(root):
    rewrite(root, lambda text: re.sub(r"(?<=\w)/(?=part|train)", r"\\", text).replace('e": "part', 'e": "D:\\\\part'))


HABITS = {
    "byte-order mark": (lambda root: rewrite(root, str, "utf-8-sig"), "pit"),
    "CRLF": (lambda root: rewrite(root, lambda text: text.replace("\n", "\r\n") + "\r\n"), "pit"),
    "UTF-16": worded("划痕", "零件", "utf-16"),
    "GBK": worded("表面划痕", "零件", "gbk"),
    "Windows-1252": worded("piqûre", "pièce", "cp1252"),
    "Chinese": worded("裂纹", "样品"),
    "accents as on macOS": worded("piqûre", "pièce", on_disk="NFD"),
    "spaces and dots": worded("small pit", "part v1.2 "),
    "upper-case extensions": (lambda root: rename(root, lambda n: re.sub(r"\.\w+$", lambda m: m[0].upper(), n)), "pit"),
    "backslashes": (backslashes, "pit"),
    "litter": (litter, "pit"),
    "wrapped in a folder": (wrap, "pit"),
}


@pytest.mark.parametrize("layout", EVERY_LAYOUT)
def test_every_habit_reads_like_a_clean_file(layout, tmp_path):
    clean = reading(write_any(tmp_path / "clean", layout))
    for habit, (apply, pit) in HABITS.items():
        apply(root := shutil.copytree(tmp_path / "clean", tmp_path / habit))
        name, items = reading(root)
        found = sorted(repr(item).replace(f"'{pit}'", "'pit'") for item in items)
        assert (name, found) == (clean[0], sorted(map(repr, clean[1]))), habit


@pytest.mark.parametrize("word", ["裂纹", "夹杂", "Beë Vâsö-Saçlômä"])
def test_utf_8_is_never_taken_for_another_encoding(word, tmp_path):
    put(
        tmp_path / "a.csv",
        text := "file,label\n" + "".join(f"img_{n}.png,{word if n % 2 else 'ok'}\n" for n in range(8)),
    )
    assert read_text(tmp_path / "a.csv") == (text, "utf_8")


@pytest.mark.parametrize("shift", range(3))
def test_the_start_of_a_file_ends_between_letters(shift, tmp_path):
    put(tmp_path / "a.csv", text := "x" * shift + "0.5,外圈故障外圈故障\n" * (START_BYTES // 20))
    start, encoding = read_start(tmp_path / "a.csv")
    assert (encoding, text.startswith(start)) == ("utf_8", True)


def test_a_part_stays_one_group_however_it_is_typed(parts):
    typed = ["Pièce 1", "pie\u0300ce 1", "PIÈCE\u00a01", "Pièce 1"]
    put(parts / "metadata.csv", "file,group\n" + "".join(f"spot_{n}.png,{own}\n" for n, own in enumerate(typed)))
    assert {item.group for item in flawsmith.load(parts).items} == {"", "Pièce 1"}


def test_all_faults_of_a_table_are_listed_with_the_others(parts):
    rows = ["spot_0,a", "spot_0,b", "spot_1,a", "spot_1,b", 'line_0,"7 inch', "line_1,c", "line_2,d"]
    put(parts / "metadata.csv", "\n".join(["file,group", *rows]))
    (parts / "good/good_0.png").write_bytes(b"")
    shutil.copy(parts / "spot/spot_3.png", parts / "line/twin.png")
    found = flawsmith.inspect(parts)
    expected = ["line 3, 'spot_0': has an earlier", "line 5, 'spot_1': has an earlier", "quotation mark", "good_0.png"]
    assert [part in own for part, own in zip(expected, found["problems"], strict=True)] == [True] * 4
    assert any("have different classes" in own for own in found["warnings"])


def test_a_row_is_added_though_the_encoding_lacks_its_folder(tmp_path):
    write_class_folders(tmp_path / "data", 2, ("good", "spot")).joinpath("spot").rename(tmp_path / "data/斑点")
    (tmp_path / "data/metadata.csv").write_bytes("file,group\nspot_0,pièce une\nspot_1,pièce deux\n".encode("cp1252"))
    data = flawsmith.load(tmp_path / "data")
    write_dataset(data, flawsmith.generate(flawsmith.fit(data, method="classic"), per_class=2).items, tmp_path / "out")
    made = [item for item in flawsmith.load(tmp_path / "out").items if item.synthetic]
    assert {item.group for item in made} <= {"pièce une", "pièce deux"}
    assert len(made) == 2


@pytest.mark.parametrize(
    ("train", "held"), [("train_set", "test_set"), ("训练集", "测试集"), ("Training", "Test Data")]
)
def test_other_words_for_splits(train, held, tmp_path):
    write_class_folders(tmp_path / train, 2)
    write_class_folders(tmp_path / held, 1)
    assert flawsmith.inspect(tmp_path)["splits"] == {"train": 6, "test": 3}


def test_a_class_may_be_called_mask(tmp_path):
    assert flawsmith.load(write_class_folders(tmp_path, 2, ("good", "mask"))).counts == {"good": 2, "mask": 2}


def two_splits(root, layout, folders=("train", "valid")):
    """The same file names in both, with other content."""
    for seed, folder in enumerate(folders):
        write_any(apart := root.with_name(f"apart{seed}"), layout, seed)
        rewrite(apart, lambda text: text.replace("part1_", "part0_"))
        rename(apart, lambda name: name.replace("part1_", "part0_"))
        shutil.copytree(apart, root / folder)
    return [root.with_name(f"apart{seed}") for seed in range(2)]


@pytest.mark.parametrize("layout", [own for own in EVERY_LAYOUT if own != "mvtec"])
def test_the_same_names_in_two_splits_keep_their_own_labels(layout, tmp_path):
    apart = two_splits(tmp_path / "data", layout)
    items = reading(tmp_path / "data")[1]
    for split, root in zip(("train", "val"), apart, strict=True):
        assert [(own[0], own[2:]) for own in items if own[1] == split] == [(o[0], o[2:]) for o in reading(root)[1]]


@pytest.mark.parametrize("layout", ["yolo boxes", "voc", "labelme", "binary masks", "indexed masks"])
def test_an_image_of_the_same_name_does_not_stand_in_for_a_missing_one(layout, tmp_path):
    two_splits(root := tmp_path / "data", layout)
    images = [path for path in root.rglob("part0_0.png") if "masks" not in path.parts]
    for path in root.glob("train/**/part0_0.*"):
        if path not in images:
            path.unlink()
    next(path for path in images if "valid" in path.parts).unlink()
    with pytest.raises(InputError, match=r"valid.*part0_0.* is missing"):
        flawsmith.load(root)


def test_roboflow_coco_with_a_parent_category_and_an_image_in_both_splits(tmp_path):
    write_layout(tmp_path / "data", "coco boxes")
    content = json.loads((tmp_path / "data/annotations.json").read_text())
    content["categories"].append({"id": 99, "name": "pit", "supercategory": "none"})
    (tmp_path / "data/annotations.json").unlink()
    put(tmp_path / "data/instances_train.json", json.dumps(content))
    put(
        tmp_path / "data/instances_val.json",
        json.dumps(content | {"images": content["images"][-1:], "annotations": []}),
    )
    put(tmp_path / "data/predictions.json", '[{"image_id": 10, "category_id": 6, "score": 0.5}]')
    data = flawsmith.load(tmp_path / "data")
    assert (len(data.real("val")), "count as held out" in " ".join(data.warnings)) == (1, True)
    write_dataset(data, flawsmith.generate(flawsmith.fit(data, method="paste"), per_class=2).items, tmp_path / "out")
    written = json.loads((tmp_path / "out/instances_train.json").read_text())
    assert {entry["category_id"] for entry in written["annotations"]} == {6, 11}


def test_a_coco_file_gains_the_categories_that_its_new_images_need(tmp_path):
    write_layout(tmp_path / "data", "coco boxes")
    data = flawsmith.load(tmp_path / "data")
    example = data.items[0]
    defects = [*example.defects, Defect("stain", (1, 1, 5, 5))]
    made = ImageItem.labelled(defects, name="a.png", content=example.content, label="pit", sources=(example,))
    write_dataset(data, [made], tmp_path / "out")
    assert [item.labels for item in flawsmith.load(tmp_path / "out").items if item.synthetic] == [{"pit", "stain"}]


def test_roboflow_yolo(tmp_path):
    for seed, split in enumerate(("train", "valid")):
        write_layout(tmp_path / split, "yolo polygons", seed=seed)
        (tmp_path / split / "data.yaml").unlink()
        for path in list(tmp_path.glob(f"{split}/*/train/*")):
            path.rename(path.parent.parent / f"{path.stem}_png.rf.0a1b{path.suffix}")
    text = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 3\nnames: [OK, NO, 007]\n"
    put(tmp_path / "data.yaml", text + "roboflow:\n  version: 1\n")
    found = flawsmith.inspect(tmp_path)
    assert (found["classes"], found["splits"]) == ({"007": 8, "NO": 8}, {"train": 13, "val": 13})


def test_roboflow_masks_lie_beside_their_images(tmp_path):
    for name, (image, defects) in write_layout(tmp_path / "plain", "indexed masks").items():
        put(tmp_path / f"data/train/{name}.png", image)
        put(tmp_path / f"data/train/{name}_mask.png", index_mask(defects))
    put(tmp_path / "data/train/_classes.csv", "Pixel Value, Class\n0, background\n1, pit\n2, chip")
    assert reading(tmp_path / "data") == reading(tmp_path / "plain")
    flawsmith.generate(flawsmith.fit(tmp_path / "data", method="paste"), tmp_path / "out", per_class=1)
    assert flawsmith.load(tmp_path / "out").defects == ["chip", "pit"]


@pytest.mark.parametrize("name", ["_annotations.csv", "_annotations.createml.json", "_classes.csv"])
def test_exports_that_are_not_read_are_named(name, tmp_path):
    write_class_folders(tmp_path, labels=("train",))
    put(tmp_path / "train" / name, "[]")
    with pytest.raises(InputError, match=f"{name}: holds labels in a format that is not read"):
        flawsmith.load(tmp_path)


def cvat_lists(root, folder, parts, spelled="{}"):
    names = [spelled.format(name) for name in parts]
    put(root / folder / "Train.txt", "\n".join(names[1:]))
    put(root / folder / "Validation.txt", names[0])


def cvat_voc(root):
    parts = write_layout(root, "voc")
    shutil.rmtree(root / "ImageSets")
    cvat_lists(root, "ImageSets/Main", parts)


def cvat_masks(root, with_xml=False):
    parts = write_layout(root, "colour masks")
    (root / "images").rename(root / "JPEGImages")
    shutil.copytree((root / "masks").rename(root / "SegmentationClass"), root / "SegmentationObject")
    cvat_lists(root, "ImageSets/Segmentation", parts)
    for name in parts if with_xml else ():
        put(root / f"Annotations/{name}.xml", f"<annotation><filename>{name}.png</filename></annotation>")


def cvat_darknet(root):
    parts = write_layout(root := root / "task_7", "yolo boxes")
    (root / "data.yaml").unlink()
    for kind in ("images", "labels"):
        shutil.copytree(root / kind / "train", root / "obj_train_data", dirs_exist_ok=True)
        shutil.rmtree(root / kind)
    put(root / "obj.names", "\n".join(NAMES))
    cvat_lists(root, "", parts, "data/obj_train_data/{}.png")


def cvat_ultralytics(root):
    cvat_lists(root, "", write_layout(root, "yolo boxes"), "data/images/train/{}.png")
    described = {"names": dict(enumerate(NAMES)), "path": ".", "Train": "Train.txt", "Validation": "Validation.txt"}
    put(root / "data.yaml", yaml.safe_dump(described))


def cvat_coco(root):
    write_layout(root, "coco rle")
    content = json.loads((root / "annotations.json").read_text())
    (root / "annotations.json").unlink()
    for subset, images in (("Train", content["images"][1:]), ("Validation", content["images"][:1])):
        own = [entry for entry in content["annotations"] if entry["image_id"] in {image["id"] for image in images}]
        put(root / f"annotations/instances_{subset}.json", json.dumps(content | {"images": images, "annotations": own}))


CVAT = [cvat_voc, cvat_masks, lambda root: cvat_masks(root, True), cvat_darknet, cvat_ultralytics, cvat_coco]


@pytest.mark.parametrize("export", CVAT)
def test_cvat_exports_keep_their_validation_subset(export, tmp_path):
    export(tmp_path / "data")
    found = flawsmith.inspect(tmp_path / "data")
    assert (found["classes"], found["splits"]) == ({"chip": 4, "pit": 4}, {"train": 12, "val": 1})
    data = flawsmith.load(tmp_path / "data")
    samples = flawsmith.generate(flawsmith.fit(data, method="paste"), per_class=1).items
    write_dataset(data, samples, tmp_path / "out", other_files=True)
    assert flawsmith.inspect(tmp_path / "out")["splits"] == {"train": 14, "val": 1}


def test_a_list_of_images_with_their_masks(tmp_path):
    names = [f"images/{name}.png masks/{name}.png" for name in write_layout(tmp_path / "data", "indexed masks")]
    put(tmp_path / "data/train.txt", "\n".join(names[1:]))
    put(tmp_path / "data/val.txt", names[0])
    data = flawsmith.load(tmp_path / "data")
    assert [item.name for item in data.real("val").items] == ["images/part0_0.png"]
    samples = flawsmith.generate(flawsmith.fit(data, method="paste"), per_class=1).items
    made = write_dataset(data, samples, tmp_path / "out")[-1].name
    assert (tmp_path / "out/train.txt").read_text().endswith(f"{made} {made.replace('images', 'masks')}\n")


def test_yolo_labels_beside_many_clean_images_and_named_like_a_split(tmp_path):
    for name in [*(f"a{number}" for number in range(50)), "test1", "train1"]:
        put(tmp_path / f"{name}.png", np.zeros(SIZE, np.uint8))
        put(tmp_path / f"{name}.txt", "" if name[0] == "a" else "0 0,5 0,5 0,1 0,1")
    assert flawsmith.load(tmp_path).real("train").counts == {"(clean)": 50, "0": 2}


def test_two_lists_of_classes_that_disagree(tmp_path):
    write_layout(tmp_path, "yolo boxes")
    (tmp_path / "data.yaml").unlink()
    put(tmp_path / "labels/train/classes.txt", "unused\npit\nchip")
    put(tmp_path / "labels/val/classes.txt", "unused\nchip\npit")
    with pytest.raises(InputError, match="names class 1 'chip', but"):
        flawsmith.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"), [({"file_name": "part0_7.png"}, "another image has this id"), ({"id": 99}, "other labels")]
)
def test_coco_entries_that_would_lose_labels(change, message, tmp_path):
    write_layout(tmp_path, "coco boxes")
    content = json.loads((tmp_path / "annotations.json").read_text())
    content["images"].insert(0, content["images"][0] | change)
    put(tmp_path / "annotations.json", json.dumps(content))
    with pytest.raises(InputError, match=message):
        flawsmith.load(tmp_path)


@pytest.mark.parametrize(("date", "footer"), [("1 Feb 2024", ""), ("2024-02-01", "Total,3.5,2.5\n")])
def test_dated_rows_as_a_spreadsheet_shows_them(date, footer, tmp_path):
    wave = np.random.default_rng(0).normal(size=(50, 2)).round(3)
    rows = "".join(f"{date} 10:00:{n / 100:05.2f},{x},{y}\n" for n, (x, y) in enumerate(wave))
    put(tmp_path / "a.csv", f"stamp,x,y\n{rows}{footer}")
    tape = open_tape(tmp_path / "a.csv")
    assert (tape.rate, tape.channels) == (100, ("x", "y"))
    np.testing.assert_allclose(tape.read(0, tape.length), wave, atol=1e-6)


def test_names_from_a_badly_unpacked_archive(parts):
    try:
        (parts / "spot/spot_0.png").rename(parts / "spot/\udcb0\udcdf.png")
        (parts / "spot/spot_1.png").rename(parts / "spot/old\\1.png")
    except OSError:
        pytest.skip("this file system has no such names")
    assert ["not Unicode" in own or "backslash" in own for own in flawsmith.inspect(parts)["problems"]] == [True] * 2


def test_public_images_and_masks(shared, tmp_path):
    expected = json.loads((shared / "formats/expected.json").read_text(encoding="utf-8"))
    for name, own in expected.items():
        if name.endswith((".jpg", ".tif")):
            pixels = flawsmith.load(shared / "formats" / name).items[0].pixels()
            assert pixels.shape[:2] == tuple(own.get(f"upright_{side}", own[side]) for side in ("height", "width"))
            assert "min" not in own or (pixels.min(), pixels.max()) == (own["min"], own["max"])
    own = expected["mask/apc2016_obj3_label.png"]
    put(tmp_path / "images/apc2016_obj3.png", np.zeros((own["height"], own["width"]), np.uint8))
    (tmp_path / "masks").mkdir()
    shutil.copy(shared / "formats/mask/apc2016_obj3_label.png", tmp_path / "masks")
    put(tmp_path / "class_names.txt", "\n".join(own["classes"].values()))
    defects = flawsmith.load(tmp_path).items[0].defects
    for index in "1234":
        assert sum(d.mask.sum() for d in defects if d.label == own["classes"][index]) == own["pixels_per_index"][index]


def test_a_class_named_like_a_mask_is_a_class(tmp_path):
    write_class_folders(tmp_path / "images", 2, ("good", "solder_mask"))
    assert flawsmith.load(tmp_path).counts == {"good": 2, "solder_mask": 2}


def test_a_wrapper_named_after_its_masks_is_no_folder_of_masks(tmp_path):
    write_any(tmp_path / "data_with_masks", "binary masks")
    assert flawsmith.load(tmp_path).task == "masks"


def test_a_remark_with_a_time_in_it_is_no_clock(tmp_path):
    rows = (f"{n / 1000},{np.sin(n):.4f},{'' if n else 'start 12:00:01'}" for n in range(300))
    (tmp_path / "a.csv").write_text("\n".join(["time,acc,comment", *rows]))
    assert flawsmith.load(tmp_path).items[0].length == 300
