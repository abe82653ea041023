"""Image bytes to upright pixels and back, keeping all that could tell a synthetic file from a real one.

Pixels are (height, width, channels) arrays of uint8 or uint16, in RGB order, with alpha last.
"""

import io
import struct
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from flawsmith.errors import InputError

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp"})
MAX_PIXELS, MAX_BYTES = 120_000_000, 2**30
# Pillow raises errors of many kinds for a damaged header.
DAMAGED = (OSError, SyntaxError, ValueError, EOFError, LookupError, TypeError, OverflowError, struct.error, cv2.error)

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_ORIENTATION_TAG, _TIFF_BITS_TAG, _PNG_BITS_OFFSET = 274, 258, 24
_LOSSLESS_TIFF = {"raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"}
_CHANNELS = {"1": 1, "L": 1, "I;16": 1, "I;16B": 1, "I;16L": 1, "LA": 2, "RGB": 3, "CMYK": 3, "P": 3, "RGBA": 4}
_SWAP_RED_BLUE = {3: [2, 1, 0], 4: [2, 1, 0, 3]}
# EXIF orientation: (transpose, then flip these axes) turns stored pixels upright.
_TURNS = {2: (0, (1,)), 3: (0, (0, 1)), 4: (0, (0,)), 5: (1, ()), 6: (1, (1,)), 7: (1, (0, 1)), 8: (1, (0,))}

# Our own limit on pixels replaces Pillow's warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# A damaged tag either does not matter, or ends in an error that names the file.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


@dataclass(frozen=True)
class Encoding:
    """How one file stores its pixels. `size` is the upright (height, width)."""

    size: tuple[int, int]
    channels: int = 3
    bits: int = 8
    format: str = "PNG"
    mode: str = ""
    orientation: int = 1
    palette: bytes = b""
    options: dict[str, Any] = field(default_factory=dict)


def read_encoding(content: Path | bytes) -> Encoding:
    """Read the header alone."""
    with _open(content) as image:
        return _encoding_of(image, content)


def decode(content: Path | bytes, at_least: tuple[int, int] | None = None) -> np.ndarray:
    """Upright pixels. With `at_least`, a JPEG may come at a reduced size, which is much faster."""
    with _open(content) as image:
        encoding = _encoding_of(image, content)
        if encoding.bits == 16 and encoding.channels > 1:
            pixels = _decode_deep_colour(content)
        else:
            if at_least:
                image.draft(image.mode, at_least if encoding.orientation > 4 else at_least[::-1])
            plain = {"1": "L", "CMYK": "RGB", "P": "RGBA" if encoding.channels == 4 else "RGB"}.get(image.mode)
            pixels = np.asarray(image.convert(plain) if plain else image, dtype=f"uint{encoding.bits}")
    pixels = np.atleast_3d(pixels)
    # Both TIFF decoders apply the orientation themselves.
    if encoding.format != "TIFF" and encoding.orientation in _TURNS:
        transposed, axes = _TURNS[encoding.orientation]
        pixels = np.flip(pixels.swapaxes(0, 1) if transposed else pixels, axes)
    return np.ascontiguousarray(pixels)


def encode(pixels: np.ndarray, like: Encoding) -> bytes:
    """Store upright pixels the way that `like` was stored."""
    if like.bits == 16 and like.channels > 1:
        return cv2.imencode(f".{like.format.lower()}", pixels[..., _SWAP_RED_BLUE[like.channels]])[1].tobytes()
    options = dict(like.options)
    if like.orientation in _TURNS:
        transposed, axes = _TURNS[like.orientation]
        pixels = np.flip(pixels, axes)
        pixels = pixels.swapaxes(0, 1) if transposed else pixels
        options["exif"] = Image.Exif()
        options["exif"][_ORIENTATION_TAG] = like.orientation
    if like.mode == "I;16B":
        pixels = pixels.astype(">u2")
    image = Image.fromarray(np.ascontiguousarray(pixels[..., 0] if like.channels == 1 else pixels))
    if like.mode == "P" and like.channels == 3:
        palette = Image.new("P", (1, 1))
        palette.putpalette(like.palette)
        image = image.quantize(palette=palette, dither=Image.Dither.NONE)
    elif like.mode in ("1", "P", "CMYK"):
        image = image.convert(like.mode, dither=Image.Dither.NONE)
    stream = io.BytesIO()
    image.save(stream, like.format, **options)
    return stream.getvalue()


def _open(content: Path | bytes) -> Image.Image:
    too_large = InputError(f"it has over {MAX_PIXELS // 10**6} megapixels. Cut it into tiles")
    if isinstance(content, Path) and content.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 2**20:,} MB for an image. Cut it into tiles")
    try:
        image = Image.open(content if isinstance(content, Path) else io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise OSError("not a PNG, JPEG, BMP, TIFF or WebP image") from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise too_large
    return image


def _encoding_of(image: Any, content: Path | bytes) -> Encoding:
    if image.mode not in _CHANNELS:
        raise InputError(f"its pixels are of type {image.mode!r}. Save it with 8 or 16 bits per channel")
    file_format = "JPEG" if image.format == "MPO" else image.format
    options = {key: image.info[key] for key in ("dpi", "icc_profile") if image.info.get(key)}
    bits = 16 if image.mode.startswith("I;16") else 8
    if file_format == "JPEG":
        options |= {"qtables": image.quantization, "progressive": bool(image.info.get("progressive"))}
        options["subsampling"] = JpegImagePlugin.get_sampling(image)
    elif file_format == "TIFF":
        if image.is_animated:
            raise InputError("it holds several pages. Save each page as a file of its own")
        bits = max(bits, *image.tag_v2.get(_TIFF_BITS_TAG, (8,)))
        compression = image.info.get("compression")
        options["compression"] = compression if compression in _LOSSLESS_TIFF else "tiff_lzw"
    elif file_format == "PNG":
        # Pillow reports 16-bit colour as 8-bit, so ask the header.
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as stream:
            bits = max(bits, stream.read(_PNG_BITS_OFFSET + 1)[-1])
        options["compress_level"] = 2
    elif file_format == "WEBP":
        options["quality"] = 95
    # Asking a PNG without EXIF in its header would decode all of it.
    tagged = file_format == "TIFF" or "exif" in image.info
    orientation = image.getexif().get(_ORIENTATION_TAG, 1) if tagged else 1
    orientation = orientation if orientation in _TURNS else 1
    turned = orientation > 4 and file_format != "TIFF"
    return Encoding(
        size=image.size if turned else image.size[::-1],
        channels=4 if image.mode == "P" and "transparency" in image.info else _CHANNELS[image.mode],
        bits=bits,
        format=file_format,
        mode=image.mode,
        orientation=orientation,
        palette=bytes(image.getpalette()) if image.mode == "P" else b"",
        options=options,
    )


def _decode_deep_colour(content: Path | bytes) -> np.ndarray:
    raw = content.read_bytes() if isinstance(content, Path) else content
    pixels = cv2.imdecode(np.frombuffer(raw, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("the pixel data is damaged")
    return pixels[..., _SWAP_RED_BLUE[pixels.shape[2]]]
