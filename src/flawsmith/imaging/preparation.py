"""What the ACGAN paper does to an image before training: clean it up, and vary it around its defect."""

import cv2
import numpy as np

from flawsmith.imaging.framing import Framing
from flawsmith.imaging.geometry import blur, size_of

SIGMA, RANGE_SIGMA, SHARPENING = 0.8, 0.08, 0.5
TURN, SHEAR, STRETCH = 0.17, 0.08, 0.08  # in radians, and as shares of a side
RIM = 2  # pixels around a defect
FIXED_REACH = 0.15  # of those, for a part in a fixture


def cleaned(unit: np.ndarray, smoothing: str) -> np.ndarray:
    """A `gaussian` or a `bilateral` filter takes the noise out, and the Laplacian puts the edges back."""
    colours = 3 if unit.shape[2] >= 3 else 1
    picture = np.ascontiguousarray(unit[..., :colours])
    smooth = blur(picture, SIGMA) if smoothing == "gaussian" else cv2.bilateralFilter(picture, 5, RANGE_SIGMA, SIGMA)
    sharp = cv2.scaleAdd(cv2.Laplacian(smooth, -1), -SHARPENING, smooth).reshape(picture.shape)
    return np.dstack([sharp.clip(0, 1), unit[..., colours:]])


def around_defect(
    unit: np.ndarray, boxes: np.ndarray, share: float, framing: Framing, rng: np.random.Generator
) -> np.ndarray:
    """A random affine map and flip, and a window of `share` of each side that slides as far as `boxes` stay whole.

    `boxes` are rows of left, top, right and bottom as shares of the image. Without any, the middle half is kept.
    """
    frame, reach = np.array(size_of(unit)[::-1]), FIXED_REACH if framing.fixed else 1.0
    turn, shear, wider, taller = reach * rng.uniform(-1, 1, 4) * (TURN, SHEAR, STRETCH, STRETCH)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = rotation @ [[1 + wider, shear], [0, 1 + taller]]
    kept = boxes if len(boxes) else np.array([[0.25, 0.25, 0.75, 0.75]])
    corners = (kept[:, [0, 1, 2, 1, 0, 3, 2, 3]].reshape(-1, 2) - 0.5) * frame @ linear.T + frame / 2
    first, last = corners.min(0) - RIM, corners.max(0) + RIM
    extent = np.ceil(max(share, ((last - first) / frame).max()) * frame)
    # The window leaves the image only as far as the defect makes it.
    low, high = np.sort([np.zeros(2), frame - extent], 0)
    corner = (low + rng.random(2) * (high - low)).clip(last - extent, first)
    move = np.column_stack([linear, (frame - 1) / 2 - linear @ (frame - 1) / 2 - corner])
    width, height = extent.astype(int).tolist()
    window = cv2.warpAffine(unit, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return framing.flip(window.reshape(height, width, -1), rng)
