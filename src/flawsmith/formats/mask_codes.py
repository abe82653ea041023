"""The values in mask files. A code is a grey level, a palette index, or a colour packed into one number."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from flawsmith.formats.folder import tidy
from flawsmith.formats.text import read_text
from flawsmith.imaging import codec
from flawsmith.imaging.pixel_space import has_alpha, without_alpha

# Codes below this are class indices, and more levels than this in one mask are a soft edge.
MOST_INDICES = 32
# With an opaque alpha as its top byte, a colour cannot be taken for a grey level.
FIRST_COLOUR = 255 << 24


@dataclass(frozen=True)
class MaskSummary:
    codes: frozenset[int] = frozenset()
    soft: bool = False

    @classmethod
    def of(cls, codes: np.ndarray, encoding: codec.Encoding) -> "MaskSummary":
        used = np.unique(codes[codes > 0]).tolist()
        soft = len(used) > MOST_INDICES or (bool(used) and encoding.format == "JPEG")
        if not soft and len(used) > 2 and MOST_INDICES <= used[-2] < used[-1] < FIRST_COLOUR:
            # The levels of an anti-aliased edge are thin lines, where those of classes are areas.
            flat = cv2.morphologyEx(codes, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
            soft = bool(flat[(codes > 0) & (codes < used[-1])].mean() < 0.05)
        return cls(frozenset(used), soft)


def read_codes(path: Path, encoding: codec.Encoding) -> np.ndarray:
    if encoding.mode == "P":
        with Image.open(path) as image:
            return np.asarray(image)
    stored = codec.decode(path)
    pixels = without_alpha(stored) * (stored[..., -1:] > 0) if has_alpha(stored) else stored
    if pixels.shape[2] == 1 or encoding.format == "JPEG" or encoding.bits == 16:
        return pixels.max(2)
    grey = (pixels[..., :2] == pixels[..., 1:]).all(2)
    if grey.all():
        return np.ascontiguousarray(pixels[..., 0])
    return np.where(grey, pixels[..., 0], cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA).view("<u4")[..., 0])


def encode_codes(codes: np.ndarray, like: codec.Encoding) -> bytes:
    """`codes` is uint32."""
    if like.mode == "P":
        (image := Image.fromarray(codes.astype(np.uint8))).putpalette(like.palette)
        image.save(stream := io.BytesIO(), like.format, **like.options)
        return stream.getvalue()
    colours = 3 if like.channels >= 3 else 1
    planes = [np.where(codes >= FIRST_COLOUR, codes >> 8 * number & 255, codes) for number in range(colours)]
    planes += [np.full(codes.shape, 2**like.bits - 1)] * (like.channels - colours)
    return codec.encode(np.dstack(planes).astype(f"uint{like.bits}"), like)


def plain_name(code: int) -> str:
    return f"colour {code.to_bytes(4, 'little')[:3].hex()}" if code >= FIRST_COLOUR else f"class {code}"


def listed_names(path: Path) -> dict[int, str]:
    """A name to a line, in the order of the indices. CVAT adds a colour to each."""
    lines = [line.strip() for line in read_text(path)[0].splitlines() if line.strip() and line[0] != "#"]
    lines = [line for line in lines if line != "__ignore__"]
    if path.suffix.lower() == ".csv":  # Roboflow's: a header, then an index and a name to a row
        return {int(index): tidy(name) for index, _, name in (line.partition(",") for line in lines[1:])}
    start = 0 if re.match(r"\W*_*(background|bg|good|ok|clean|normal)", lines[0].lower() if lines else "") else 1
    names = {}
    for index, line in enumerate(lines, start):
        name, colour = re.fullmatch(r"(.*?)(?::(\d+,\d+,\d+):.*)?", line).groups()  # type: ignore[union-attr]
        names[index] = name = tidy(name)
        if colour:
            names[int.from_bytes(bytes([*map(int, colour.split(",")), 255]), "little")] = name
    return names
