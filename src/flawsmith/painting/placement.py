"""Finds where on another part a defect belongs: where the surroundings look like those that it had."""

from dataclasses import dataclass

import cv2
import numpy as np

from flawsmith.data.cache import PREVIEWS
from flawsmith.data.images import ImageItem
from flawsmith.imaging.geometry import Size, blur, resize, within_area
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.painting.donors import Donor
from flawsmith.painting.windows import Bounds

MAP_SIDE, CANDIDATES, REFINEMENTS = 112, 96, 32
FLIPS = ((), (0,), (1,), (0, 1))
PROBES = np.stack(np.meshgrid(*[np.linspace(-1, 1, 5)] * 2, indexing="ij"), -1).reshape(-1, 2).astype(np.float32)
# What counts in a comparison: brightness, grain, the grain's direction (two), colour (two), place in the frame (two).
WEIGHTS = np.array([3.0, 0.7, 0.7, 0.7, 6.0, 6.0, 1.0, 1.0], np.float32)
SLANT = 3  # the feature that changes its sign in a mirror


@dataclass(frozen=True)
class Site:
    bounds: Bounds
    flips: tuple[int, ...]
    mismatch: float

    @property
    def size(self) -> Size:
        return self.bounds[3] - self.bounds[1], self.bounds[2] - self.bounds[0]


def find_site(
    donor: Donor, size: Size, ground: ImageItem, taken: list[Bounds], space: PixelSpace, rng: np.random.Generator
) -> Site | None:
    """The best of some random places that overlap nothing `taken`. A defect on the image's edge stays on an edge."""
    room = np.subtract(ground.size, size)
    if room.min() < 0:
        return None
    reach = 0.5 * np.array(size, np.float32) + max(4, 0.25 * min(size), 0.015 * min(ground.size))
    left, top, right, bottom = donor.defect.box
    mirrored = np.array([[axis in flips for axis in (0, 1)] for flips in FLIPS])
    spread = reach * np.where(donor.touches.any(1), np.divide(donor.size, size), 1)
    around = np.array([top + bottom, left + right]) / 2 + PROBES * spread * (1 - 2 * mirrored[:, None])
    wanted = _look(donor.item, around, space)
    wanted[1:3, :, SLANT] *= -1

    def best(corners: np.ndarray, flips: np.ndarray) -> tuple[np.ndarray, int, float]:
        for axis in np.flatnonzero(donor.touches.any(1)):
            side = int(not donor.touches[axis, 0])
            margin = donor.gaps[axis, side]
            corners[:, axis] = np.where(mirrored[flips, axis] ^ bool(side), room[axis] - margin, margin)
        corners = corners.clip(0, room)
        seen = _look(ground, (corners + np.divide(size, 2)).astype(np.float32)[:, None] + PROBES * reach, space)
        mismatch = np.einsum("ijk,ijk->i", gap := seen - wanted[flips], gap)
        for x0, y0, x1, y1 in taken:
            mismatch[((corners < (y1 + 2, x1 + 2)) & (corners + size > (y0 - 2, x0 - 2))).all(1)] = np.inf
        index = mismatch.argmin()
        return corners[index], flips[index], float(mismatch[index])

    corner, flip, mismatch = best(rng.integers(room + 1, size=(CANDIDATES, 2)), rng.integers(4, size=CANDIDATES))
    steps = rng.normal(0, 0.03 * min(ground.size), (REFINEMENTS, 2)).round().astype(int)
    steps[0] = 0
    corner, flip, mismatch = best(corner + steps, np.full(REFINEMENTS, flip))
    y, x = corner.tolist()
    return Site((x, y, x + size[1], y + size[0]), FLIPS[flip], mismatch) if np.isfinite(mismatch) else None


def _look(item: ImageItem, points: np.ndarray, space: PixelSpace) -> np.ndarray:
    """The surface's features at (..., 2) points of (row, column)."""
    features = PREVIEWS.get((item.cache_key, "surface", space), lambda: _surface_map(item, space))
    height, width = features.shape[:2]
    rows = (points[..., 0] * (height / item.size[0])).astype(np.intp).clip(0, height - 1)
    columns = (points[..., 1] * (width / item.size[1])).astype(np.intp).clip(0, width - 1)
    return features.reshape(height * width, -1).take(rows * width + columns, 0)


def _surface_map(item: ImageItem, space: PixelSpace) -> np.ndarray:
    """What the part looks like at each place, apart from exposure and from its defects."""
    size = within_area(item.size, MAP_SIDE)
    preview = space.to_unit(item.preview())[..., : space.colours]
    light = np.log(preview.mean(2).clip(0) + 0.05)
    down, across = (cv2.Sobel(light, cv2.CV_32F, x, 1 - x) for x in (0, 1))
    yy, xx, xy = (blur(resize(product, size), 1.5) for product in (down * down, across * across, down * across))
    energy, light, small = xx + yy + 1e-3, resize(light, size), resize(preview, size)
    grain = np.log(energy) / 2
    shares = small[..., :2] / (small.sum(2, keepdims=True) + 0.05) if space.colours == 3 else np.zeros((*size, 2), "f4")
    shares -= np.median(shares[::4, ::4], (0, 1))
    features = np.dstack(
        [
            light - np.quantile(light[::2, ::2], 0.75),
            grain,
            (xx - yy) / energy,
            2 * xy / energy,
            shares,
        ]
    )
    holes: np.ndarray = np.zeros(size, np.uint8)
    for defect in item.defects:
        if seen := defect.reframed((0, 0, item.size[1], item.size[0]), size):
            seen.draw(holes)
    if holes.any() and not (holes := cv2.dilate(holes, np.ones((5, 5), np.uint8))).all():
        labels = cv2.distanceTransformWithLabels(holes, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
        features = np.where(holes[..., None], blur(features[holes == 0][labels - 1], 1.5), features)
    place = np.meshgrid(*(np.abs(np.linspace(-1, 1, side, dtype="f4")) for side in size), indexing="ij")
    return np.dstack([features, *place]) * WEIGHTS
