"""Arrays in memory, as a data set that would be written as class folders."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from flawsmith.data.dataset import UNLABELLED, DataSet, Item
from flawsmith.data.images import ImageItem
from flawsmith.data.signals import SignalItem
from flawsmith.errors import InputError
from flawsmith.formats.class_folders import ClassFolders
from flawsmith.formats.folder import Folder, split_named
from flawsmith.formats.reading import assemble
from flawsmith.formats.recordings import Recordings
from flawsmith.imaging import codec


def from_arrays(
    arrays: Any,
    labels: Any = None,
    groups: Any = None,
    good: str | None = None,
    sample_rate: float | None = None,
    rpm: Any = None,
) -> DataSet:
    """Arrays with one axis, or with a `sample_rate`, are recordings. The others are images."""
    names, parts = _per_item("labels", labels, len(arrays), UNLABELLED), _per_item("groups", groups, len(arrays), "")
    for label in set(names):
        if not re.fullmatch(r'[^./\\:*?"<>|\0][^/\\:*?"<>|\0]*', label) or split_named(label):
            raise InputError(f"The label {label!r} cannot name a class folder. Rename it.")
    speeds = _per_item("speeds", np.full(len(arrays), rpm) if np.isscalar(rpm) else rpm, len(arrays), "0")
    recorded = bool(sample_rate) or np.ndim(arrays[0]) == 1
    layout = (Recordings if recorded else ClassFolders)(Folder(Path(), ()), good)
    for index, (label, group) in enumerate(zip(names, parts, strict=True)):
        array, fields = np.asarray(arrays[index]), {"label": label, "group": group}
        try:
            if recorded:
                item = _recording(
                    array, sample_rate, name=f"{label}/{index:06d}.npy", rpm=float(speeds[index]) or None, **fields
                )
            else:
                item = _image(array, name=f"{label}/{index:06d}.png", **fields)
        except InputError as error:
            raise InputError(f"Array {index} {error}.") from None
        layout.items.append(item)
    if isinstance(layout, Recordings):
        layout.task = "signals"
        layout.settle(set())
    return assemble(layout, "the arrays")


def _per_item(what: str, values: Any, count: int, default: str) -> Sequence[str]:
    if values is None:
        values = [default] * count
    if len(values) != count or not count:
        raise InputError(f"{count} arrays came with {len(values)} {what}. Give at least one, and one for each.")
    return [str(value) for value in np.asarray(values).tolist()]


def _image(pixels: np.ndarray, **fields: Any) -> Item:
    if pixels.ndim not in (2, 3) or np.atleast_3d(pixels).shape[2] > 4:
        raise InputError(f"has the shape {pixels.shape}. Give (height, width) or (height, width, channels)")
    if pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = np.rint(pixels * 255).astype(np.uint8)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"holds {pixels.dtype} values. Give uint8, uint16, or floats from 0 to 1")
    height, width, channels = (pixels := np.atleast_3d(pixels)).shape
    like = codec.Encoding((height, width), channels, pixels.itemsize * 8)
    return ImageItem(content=codec.encode(pixels, like), **fields)


def _recording(samples: np.ndarray, rate: float | None, **fields: Any) -> Item:
    from flawsmith.formats.tapes.variables import array_tape

    tape = replace(array_tape(lambda: samples), rate=rate)
    np.save(stream := io.BytesIO(), samples)
    return SignalItem(
        content=stream.getvalue(), tape=tape, picked=tuple(range(len(tape.channels))), rate=rate, **fields
    )
