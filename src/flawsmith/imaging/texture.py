"""Enlarges a generated image with the fine texture of a real one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flawsmith.imaging.geometry import resize, size_of
from flawsmith.imaging.pixel_space import grey

PATCH = 6
CANDIDATES = 3000
# Brightness counts for less than shape when patches are matched, since lighting varies.
BRIGHTNESS_WEIGHT = 0.3


def restore_texture(small: np.ndarray, real: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`small` at the size of `real`. Each patch gets the detail of the real patch that looks most like it."""
    size, real_small = size_of(real), resize(real, size_of(small))
    enlarged = resize(small, size)
    if min(size_of(small)) <= PATCH or size[0] <= small.shape[0] or size[1] <= small.shape[1]:
        return enlarged
    detail = real - resize(real_small, size)
    scale = np.divide(size, size_of(small))
    height, width = (PATCH * scale).astype(int)
    last = np.subtract(size_of(small), PATCH)
    rows, columns = (np.unique([*range(0, end, PATCH // 2), end]) for end in last)
    places = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1).reshape(-1, 2)
    offered = rng.integers(last + 1, size=(CANDIDATES, 2))
    wanted, known = _descriptors(small, places), _descriptors(real_small, offered)
    norms = (known**2).sum(1)
    best = np.concatenate([(norms - 2 * part @ known.T).argmin(1) for part in np.array_split(wanted, len(rows))])
    window = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) for n in (height, width)))[..., None].astype("f4")
    added, energy = np.zeros_like(detail), np.full((*size, 1), 1e-8, np.float32)
    corners = zip((places * scale).round().astype(int), (offered[best] * scale).round().astype(int), strict=True)
    for (top, left), (from_top, from_left) in corners:
        target = np.s_[top : top + height, left : left + width]
        added[target] += window * detail[from_top : from_top + height, from_left : from_left + width]
        energy[target] += window**2
    # Dividing by the root of the energy keeps the grain's contrast where patches overlap.
    return enlarged + added / np.sqrt(energy)


def _descriptors(image: np.ndarray, corners: np.ndarray) -> np.ndarray:
    patches = sliding_window_view(grey(image), (PATCH, PATCH))[corners[:, 0], corners[:, 1]].reshape(len(corners), -1)
    return patches - (1 - BRIGHTNESS_WEIGHT) * patches.mean(1, keepdims=True)
