"""The checks that every method for masks and boxes must pass. The registry supplies the names."""

from collections import Counter

import cv2
import numpy as np
import pytest
from annotated_samples import PART, labelme, put, scene, scenes, write_layout
from samples import snapshot, surface

import flawsmith
from flawsmith import InputError
from flawsmith.generators.mixes import candidate_mixes
from flawsmith.generators.registry import REGISTRY
from flawsmith.judges.base import Judge
from flawsmith.painting.sizes import free_growth
from flawsmith.selection.recipe import Recipe
from flawsmith.selection.trial import Workshop
from flawsmith.training.budget import Budget

NAMES = [entry.name for entry in REGISTRY if "masks" in entry.tasks]
PAINTERS = [name for name in NAMES if name not in ("auto", "classic", "remix")]


def made_by(name, root, count=8, steps=30, **options):
    return flawsmith.generate(flawsmith.fit(root, method=name, steps=steps), per_class=count, **options)


def painted(item):
    mask = np.zeros(item.size, np.uint8)
    for defect in item.defects:
        defect.draw(mask, defect.painted)
    return mask


def change(item):
    return np.abs(item.pixels().astype(int) - item.sources[-1].pixels()).max(2)


@pytest.mark.parametrize(("name", "layout"), [*((name, "labelme") for name in PAINTERS), ("transplant", "voc")])
def test_labels_and_changes_agree_and_each_class_keeps_its_place(name, layout, tmp_path):
    write_layout(tmp_path, layout)
    made = made_by(name, tmp_path)
    assert [item.label for item in made.items] == ["chip"] * 8 + ["pit"] * 8
    for item in made.items:
        assert not change(item)[cv2.dilate(painted(item), np.ones((3, 3))) == 0].any()
        for defect in item.defects:
            left, top, right, bottom = defect.bounds
            assert change(item)[top:bottom, left:right][defect.region].mean() > 3
            assert PART.start <= (top + bottom) / 2 <= PART.stop
            to_edge = min(abs(top - PART.start), abs(bottom - PART.stop))
            assert to_edge <= 6 if defect.label == "chip" else top > PART.start and bottom < PART.stop


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_gives_the_files_of_a_fresh_one(name, tmp_path):
    write_layout(tmp_path / "data", "coco polygons")
    model = flawsmith.fit(tmp_path / "data", tmp_path / "model", method=name, steps=10)
    flawsmith.generate(model, tmp_path / "fresh", per_class=3)
    flawsmith.generate(tmp_path / "model", tmp_path / "saved", per_class=3)
    assert snapshot(tmp_path / "fresh") == snapshot(tmp_path / "saved")


@pytest.mark.parametrize("name", ["classic", "remix"])
def test_the_labels_move_with_the_image(name, tmp_path):
    write_layout(tmp_path, "labelme")
    for item in made_by(name, tmp_path).items:
        level = np.median(item.pixels()[40:56])
        for defect in item.defects:
            left, top, right, bottom = defect.bounds
            inside = item.pixels()[top:bottom, left:right, 0][defect.mask]
            assert np.mean(inside < 0.7 * level if defect.label == "pit" else inside > 1.1 * level) > 0.85


@pytest.mark.parametrize("name", ["transplant", "defect-gan"])
def test_a_single_class_is_regrown_to_sizes_and_shapes_that_the_examples_lack(name, tmp_path):
    rng = np.random.default_rng(0)
    parts = {str(n): (surface(rng, (300, 300), 4).astype(np.uint8), []) for n in range(6)}
    for image, defects in list(parts.values())[:2]:
        image[150:160, 150:160] = rng.normal(40, 8, (10, 10))
        defects.append(("pit", 150, 150, 160, 160))
    labelme(tmp_path, parts)
    defects = [(item, item.defects[0]) for item in made_by(name, tmp_path, 24, 150).items]
    assert len({defect.mask.tobytes() for _, defect in defects}) > 20
    item, largest = max(defects, key=lambda pair: pair[1].mask.sum())
    assert largest.mask.sum() > 500
    inner = cv2.erode(painted(item), np.ones((5, 5))) > 0
    assert item.pixels()[inner].mean() < 85
    # Plain enlargement would leave it smooth.
    assert np.abs(cv2.Laplacian(item.pixels(), cv2.CV_32F))[inner].mean() > 4


def test_transplant_matches_the_light_of_the_new_part(tmp_path):
    write_layout(tmp_path / "data", "labelme")
    rng = np.random.default_rng(5)
    for number in range(3):
        put(tmp_path / f"dim/{number}.png", scene(rng, [])[0] // 2)
    made = made_by("transplant", tmp_path / "data", onto=tmp_path / "dim")
    assert all(item.sources[-1].content.parent.name == "dim" for item in made.items)
    pits = [item.pixels()[painted(item) > 0].mean() for item in made.items if item.labels == {"pit"}]
    assert np.mean(pits) == pytest.approx(35, abs=10)


def test_without_clean_images_the_old_labels_stay(tmp_path):
    write_layout(tmp_path, "voc", clean=0)
    for item in made_by("transplant", tmp_path).items:
        old = item.sources[-1].defects
        assert list(item.defects[: len(old)]) == list(old)
        assert not any(
            change(item)[top:bottom, left:right].any() for left, top, right, bottom in (d.bounds for d in old)
        )


def test_an_unlabelled_defect_is_never_a_background(tmp_path):
    parts = scenes(clean=14)
    parts["overlooked"] = scene(np.random.default_rng(9), ["pit"])[0], []
    labelme(tmp_path, parts)
    model = flawsmith.fit(tmp_path, method="paste")
    grounds = {item.sources[-1].name for item in flawsmith.generate(model, per_class=60).items}
    assert "overlooked.png" not in grounds
    assert len(grounds) > 8
    assert "overlooked.png" in model.method.notes()[0]


def test_a_defect_with_another_class_inside_is_never_moved(tmp_path):
    parts = scenes(mixed=False)
    _, left, top, right, bottom = parts["part0_0"][1][0]
    parts["part0_0"][1].append(("chip", left + 2, top + 2, right - 2, bottom - 2))
    labelme(tmp_path, parts)
    assert "part0_0.png" not in {item.sources[0].name for item in made_by("transplant", tmp_path, 30).items}


def test_auto_goes_on_without_a_class_that_cannot_be_moved(tmp_path):
    parts = scenes(mixed=False)
    for _, shapes in parts.values():
        shapes += [("pore", *box) for label, *box in shapes if label == "chip"]
    labelme(tmp_path / "data", parts)
    data = flawsmith.load(tmp_path / "data")
    mix = candidate_mixes(data)["transplant"]
    made = Workshop(Recipe("auto", per_class=3), Judge, tmp_path).synthesise(mix, data, Budget())
    assert Counter(item.label for item in made.items) == dict.fromkeys(set(data.defects) - {"chip", "pore"}, 3) != {}
    assert ["'chip'" in note or "'pore'" in note for note in made.notes] == [True, True]


def test_a_label_around_nothing_is_refused(tmp_path):
    flat = np.full((64, 64), 128, np.uint8)
    labelme(tmp_path, {"a": (flat, [("ghost", 20, 20, 30, 30)]), "b": (flat + 1, [])})
    with pytest.raises(InputError, match="no visible defect of class 'ghost'"):
        made_by("transplant", tmp_path)


@pytest.mark.parametrize("name", ["transplant", "defect-gan"])
def test_five_pixels_on_a_long_16_bit_strip(name, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(4):
        image, mask = (surface(rng, (256, 4096), 2) * 16).astype(np.uint16), np.zeros((256, 4096), np.uint8)
        if number < 2:
            mask[100, 1999:2002] = mask[99:102, 2000] = 255
        put(tmp_path / f"images/{number}.png", np.where(mask, 300, image).astype(np.uint16))
        put(tmp_path / f"masks/{number}.png", mask)
    for item in made_by(name, tmp_path, 3, 40).items:
        assert (item.size, item.encoding.bits) == ((256, 4096), 16)
        assert change(item)[painted(item) > 0].mean() > 300


@pytest.mark.parametrize(("examples", "least", "most"), [(2, 119, 121), (10, 25, 45), (50, 14, 20)])
def test_many_examples_of_one_size_limit_the_regrowth(examples, least, most, tmp_path):
    image = np.full((300, 300), 128, np.uint8)
    labelme(tmp_path, {str(n): (image, [("pit", 150, 150, 160, 160)]) for n in range(examples)})
    assert least < free_growth(flawsmith.load(tmp_path)) < most
