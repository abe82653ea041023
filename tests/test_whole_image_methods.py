"""The checks that every method for class folders must pass. The registry supplies the names."""

import json

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import save_file
from samples import part, snapshot, write_class_folders

import flawsmith
from flawsmith import InputError
from flawsmith.generators.registry import REGISTRY
from flawsmith.imaging import codec

NAMES = [entry.name for entry in REGISTRY if "classes" in entry.tasks]


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_gives_the_same_files_fresh_and_from_a_saved_model(name, tmp_path):
    data = write_class_folders(tmp_path / "data", 3, size=(70, 100))
    state = torch.get_rng_state()
    flawsmith.fit(data, tmp_path / "model", method=name, steps=2)
    flawsmith.generate(tmp_path / "model", tmp_path / "saved", per_class=3)
    model = flawsmith.fit(data, method=name, steps=2)
    made = flawsmith.generate(model, tmp_path / "fresh", per_class=3)
    flawsmith.generate(model, tmp_path / "other", per_class=3, seed=1)
    assert snapshot(tmp_path / "saved") == snapshot(tmp_path / "fresh") != snapshot(tmp_path / "other")
    assert made.counts == {"good": 0, "line": 3, "spot": 3}
    assert all(item.size == (70, 100) and item.sources[0].label == item.label for item in made.items)
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", NAMES)
def test_learns_the_classes_of_a_toy_set(name):
    rng = np.random.default_rng(0)
    labels = ["dark", "light"] * 12
    images = [rng.normal(70 if label == "dark" else 190, 6, (16, 16)).astype(np.uint8) for label in labels]
    made = flawsmith.generate(flawsmith.fit((images, labels), method=name, steps=250), per_class=12)
    dark, light = (np.mean([item.pixels() for item in made.by_class[label]]) for label in ("dark", "light"))
    assert dark == pytest.approx(70, abs=30)
    assert light == pytest.approx(190, abs=30)


def factory_file(rng, kind, index):
    grey = part(rng, "spot", (40 + 8 * index, 56) if kind == "mixed sizes" else (40, 56))
    colour = np.dstack([grey, grey // 2, 255 - grey])
    return {
        "grey as colour": (np.dstack([grey] * 3), ".jpg", {}),
        "rotated": (colour, ".JPG", {"orientation": 6}),
        "cut out": (np.dstack([colour, (grey > 60).astype(np.uint8) * 255]), ".png", {}),
        "16-bit": (grey[..., None].astype(np.uint16) * 3 + 500, ".tif", {}),
        "16-bit colour": (colour.astype(np.uint16) * 200, ".png", {}),
        "mixed sizes": (grey[..., None], ".bmp", {}),
    }[kind]


@pytest.mark.parametrize("name", ["classic", "remix", "projected-gan"])
@pytest.mark.parametrize("kind", ["grey as colour", "rotated", "cut out", "16-bit", "16-bit colour", "mixed sizes"])
def test_synthetic_files_are_stored_like_the_real_ones(name, kind, tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "data").mkdir()
    for index in range(3):
        pixels, suffix, more = factory_file(rng, kind, index)
        stored_as = Image.registered_extensions()[suffix.lower()]
        like = codec.Encoding(pixels.shape[:2], pixels.shape[2], 8 * pixels.itemsize, stored_as, **more)
        (tmp_path / f"data/{index}{suffix}").write_bytes(codec.encode(pixels, like))
    made = flawsmith.generate(flawsmith.fit(tmp_path / "data", method=name, steps=2), tmp_path / "out", per_class=3)
    for item in made.items:
        paths = item.content, item.sources[0].content
        ours, theirs = (cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths)
        assert (ours.shape, ours.dtype, paths[0].suffix) == (theirs.shape, theirs.dtype, paths[1].suffix)
        assert item.encoding == item.sources[0].encoding
        if kind == "grey as colour":
            assert (ours[..., 0] == ours[..., 2]).all()
        if kind == "cut out":
            assert set(np.unique(ours[..., 3])) <= {0, 255}
        if kind == "16-bit":
            assert 500 < ours.mean() < 1265


@pytest.mark.parametrize(
    ("name", "size"), [("classic", (120, 120)), ("dcgan", (120, 120)), ("projected-gan", (600, 800))]
)
def test_samples_are_as_sharp_as_the_real_images(name, size, tmp_path):
    data = write_class_folders(tmp_path / "data", 2, ["good", "spot"], size, ".jpg")
    model = flawsmith.fit(data, method=name, steps=3)
    for item in flawsmith.generate(model, per_class=2).items:
        ours, theirs = (cv2.Laplacian(one.pixels(), cv2.CV_32F).std() for one in (item, item.sources[0]))
        assert ours == pytest.approx(theirs, rel=0.25)
    assert any("restored from the texture" in note for note in model.method.notes()) == (name != "classic")


def test_a_damaged_newer_or_hostile_model_is_refused(parts, tmp_path):
    model = tmp_path / "model"
    flawsmith.fit(parts, model, method="classic")
    save_file({str(tmp_path / "planted"): np.zeros(3, np.uint8)}, model / "examples.safetensors")
    with pytest.raises(InputError, match="outside the model"):
        flawsmith.generate(model, per_class=1)
    assert not (tmp_path / "planted").exists()
    (model / "examples.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        flawsmith.generate(model, per_class=1)
    (model / "generator.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        flawsmith.generate(model, per_class=1)
