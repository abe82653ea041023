"""Arrays in memory, as a data set that would be written as class folders."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flawsmith.data.dataset import UNLABELLED, DataSet
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.class_folders import ClassFolders
from flawsmith.formats.folder import Folder, split_named
from flawsmith.formats.reading import assemble
from flawsmith.imaging import codec


def from_arrays(arrays: Any, labels: Any = None, groups: Any = None, good: str | None = None) -> DataSet:
    """Images are (height, width) or (height, width, channels): uint8, uint16, or floats from 0 to 1."""
    layout = ClassFolders(Folder(Path(), ()), good)
    names = _per_item("labels", labels, len(arrays), UNLABELLED)
    for label in set(names):
        if not re.fullmatch(r'[^./\\:*?"<>|\0][^/\\:*?"<>|\0]*', label) or split_named(label):
            raise InputError(f"The label {label!r} cannot name a class folder. Rename it.")
    for index, group in enumerate(_per_item("groups", groups, len(arrays), "")):
        name, content = f"{names[index]}/{index:06d}.png", _as_png(np.asarray(arrays[index]), index)
        layout.items.append(ImageItem(name=name, content=content, label=names[index], group=group))
    return assemble(layout, "the arrays")


def _per_item(what: str, values: Any, count: int, default: str) -> Sequence[str]:
    if values is None:
        values = [default] * count
    if len(values) != count or not count:
        raise InputError(f"{count} arrays came with {len(values)} {what}. Give at least one, and one for each.")
    return [str(value) for value in np.asarray(values).tolist()]


def _as_png(pixels: np.ndarray, index: int) -> bytes:
    if pixels.ndim not in (2, 3) or np.atleast_3d(pixels).shape[2] > 4:
        raise InputError(f"Array {index} has the shape {pixels.shape}. Give (height, width[, channels]).")
    if pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = np.rint(pixels * 255).astype(np.uint8)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"Array {index} holds {pixels.dtype} values. Give uint8, uint16, or floats from 0 to 1.")
    height, width, channels = (pixels := np.atleast_3d(pixels)).shape
    return codec.encode(pixels, codec.Encoding((height, width), channels, pixels.itemsize * 8))
