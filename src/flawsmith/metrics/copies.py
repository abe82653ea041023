"""Tells whether an image is a real one over again, even flipped, turned, cropped or relit."""

from collections.abc import Sequence

import cv2
import numpy as np

from flawsmith.imaging.geometry import blur, resize
from flawsmith.imaging.pixel_space import grey

SIDE, MARGIN = 40, 3
ZOOMS = (1.0, 1.06, 1.12, 1.19, 1.26, 1.33)
CANDIDATES = 3
COPY_CORRELATION = 0.9
# Where different real parts already correlate, a copy must be this much closer than they typically are.
COPY_SHARE = 0.5


def near_copies(
    real: Sequence[np.ndarray], fake: Sequence[np.ndarray], to_real: np.ndarray, among: np.ndarray
) -> np.ndarray:
    """A flag for each fake. Feature distances, fake `to_real` and `among` the real, name the pairs to examine."""
    zoomed: dict[int, list[np.ndarray]] = {}

    def mismatch(image: np.ndarray, candidates: np.ndarray) -> float:
        for index in candidates:
            if index not in zoomed:
                zoomed[index] = [_pattern(real[index], round(SIDE * zoom)) for zoom in ZOOMS]
        return 1 - max((_best_correlation(image, zoomed[index]) for index in candidates), default=0.0)

    rows = range(0, len(real), -(-len(real) // 20))
    others = [[index for index in among[row].argsort() if index != row][:CANDIDATES] for row in rows]
    typical = np.median([mismatch(real[row], np.array(own)) for row, own in zip(rows, others, strict=True)])
    limit = max(min(1 - COPY_CORRELATION, COPY_SHARE * typical), 1e-4)
    return np.array(
        [mismatch(image, row.argsort()[:CANDIDATES]) < limit for image, row in zip(fake, to_real, strict=True)]
    )


def _pattern(pixels: np.ndarray, side: int) -> np.ndarray:
    small = resize(grey(pixels), (side, side))
    return blur(small, 0.5 * side / SIDE) - blur(small, 2 * side / SIDE)


def _best_correlation(pixels: np.ndarray, zoomed: list[np.ndarray]) -> float:
    centre = _pattern(pixels, SIDE)[MARGIN:-MARGIN, MARGIN:-MARGIN]
    if centre.std() < 1e-6:
        return 0.0
    poses = [np.ascontiguousarray(np.rot90(side, turns)) for side in (centre, centre.T) for turns in range(4)]
    return max(float(cv2.matchTemplate(real, pose, cv2.TM_CCORR_NORMED).max()) for real in zoomed for pose in poses)
