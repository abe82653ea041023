import io
import json

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from flawsmith.errors import InputError
from flawsmith.imaging import codec
from flawsmith.imaging.pixel_space import PixelSpace


def saved(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize(("channels", "bits"), [(1, 8), (2, 8), (3, 8), (4, 8), (1, 16), (3, 16), (4, 16)])
def test_lossless_round_trip(kind, channels, bits):
    pixels = np.random.default_rng(channels).integers(2**bits, size=(9, 14, channels), dtype=f"uint{bits}")
    content = codec.encode(pixels, codec.Encoding((9, 14), channels, bits, kind))
    found = codec.read_encoding(content)
    assert (found.size, found.channels, found.bits, found.format) == ((9, 14), channels, bits, kind)
    np.testing.assert_array_equal(codec.decode(content), pixels)


def test_deep_colour_comes_in_rgb_order():
    blue_first = np.full((4, 4, 3), (1000, 2000, 3000), np.uint16)
    assert codec.decode(cv2.imencode(".png", blue_first)[1].tobytes())[0, 0].tolist() == [3000, 2000, 1000]


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_agrees_with_pillow_and_is_written_back(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    stored = cv2.resize(np.random.default_rng(0).integers(255, size=(2, 3), dtype=np.uint8), (48, 32))
    content = saved(Image.fromarray(stored), kind, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    encoding = codec.read_encoding(content)
    assert encoding.size == upright.shape
    np.testing.assert_array_equal(codec.decode(content)[..., 0], upright)
    again = codec.encode(codec.decode(content), encoding)
    assert codec.read_encoding(again).orientation == orientation
    np.testing.assert_allclose(codec.decode(again)[..., 0], upright, atol=4)


@pytest.mark.parametrize(("mode", "kind"), [("P", "PNG"), ("P", "BMP"), ("1", "PNG"), ("L", "BMP"), ("CMYK", "JPEG")])
def test_rare_modes_are_written_back_as_they_came(mode, kind):
    colours = np.random.default_rng(0).integers(255, size=(16, 16, 3), dtype=np.uint8)
    content = saved(Image.fromarray(colours).convert(mode), kind)
    again = Image.open(io.BytesIO(codec.encode(codec.decode(content), codec.read_encoding(content))))
    assert (again.mode, again.format) == (mode, kind)


def test_jpeg_keeps_its_tables_and_subsampling():
    content = saved(Image.new("RGB", (16, 16), "red"), "JPEG", quality=37, subsampling=0)
    again = codec.encode(codec.decode(content), codec.read_encoding(content))
    assert Image.open(io.BytesIO(again)).quantization == Image.open(io.BytesIO(content)).quantization
    assert Image.open(io.BytesIO(again)).layer == Image.open(io.BytesIO(content)).layer


def test_too_many_pixels_are_refused_from_the_header():
    with pytest.raises(InputError, match="megapixels"):
        codec.read_encoding(saved(Image.new("1", (12000, 11000)), "PNG"))


def test_a_narrow_16_bit_range_fills_the_unit_range_and_comes_back():
    pixels = np.arange(300, 700, dtype=np.uint16).reshape(20, 20, 1)
    space = PixelSpace.of([pixels])
    unit = space.to_unit(pixels)
    assert (unit.min(), unit.max()) == (0, 1)
    np.testing.assert_array_equal(space.to_stored(unit, codec.Encoding((20, 20), 1, 16)), pixels)


def test_public_samples(shared):
    expected = json.loads((shared / "formats/expected.json").read_text())
    assert codec.decode(shared / "formats/exif/Landscape_6.jpg").shape == (450, 600, 3)
    for name in ("grey16/16bit.MM.cropped.tif", "grey16/16bit.cropped.tif"):
        pixels = codec.decode(shared / "formats" / name)
        assert pixels.ravel()[:3].tolist() == expected[name]["first_values"]
        again = codec.encode(pixels, codec.read_encoding(shared / "formats" / name))
        assert Image.open(io.BytesIO(again)).mode == expected[name]["mode"]
        np.testing.assert_array_equal(codec.decode(again), pixels)
