"""The neighbourhood of a defect, and the small array operations on it."""

import cv2
import numpy as np

from flawsmith.imaging.geometry import Size, blur, resize, size_of

Bounds = tuple[int, int, int, int]  # left, top, right, bottom


def margins(size: Size) -> Size:
    """How much surface a window shows above and beside a defect of this size."""
    height, width = (max(4, min(side // 4, 24)) for side in size)
    return height, width


def window_around(bounds: Bounds) -> Bounds:
    left, top, right, bottom = bounds
    down, across = margins((bottom - top, right - left))
    return left - across, top - down, right + across, bottom + down


def clipped(window: Bounds, size: Size) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """The part of a window that lies in an image: as slices of the image, and of the window."""
    left, top, right, bottom = max(window[0], 0), max(window[1], 0), min(window[2], size[1]), min(window[3], size[0])
    x, y = window[:2]
    return np.s_[top:bottom, left:right], np.s_[top - y : bottom - y, left - x : right - x]


def cut(image: np.ndarray, window: Bounds) -> np.ndarray:
    """A copy of the window, mirrored where it passes the image's edge."""
    left, top, right, bottom = window
    height, width = size_of(image)
    pads = max(0, -top), max(0, bottom - height), max(0, -left), max(0, right - width)
    part = cv2.copyMakeBorder(image[clipped(window, (height, width))[0]], *pads, cv2.BORDER_REFLECT)
    return part.reshape(bottom - top, right - left, *image.shape[2:])


def refit(layer: np.ndarray, old: Size, new: Size, sharp: bool = False) -> np.ndarray:
    """A window's layer, stretched so that its defect goes from the `old` size to the `new` one."""
    if old == new:
        return layer
    (old_down, old_across), (down, across) = margins(old), margins(new)
    y, x = old[0] / new[0], old[1] / new[1]
    shift = old_across + (0.5 - across) * x - 0.5, old_down + (0.5 - down) * y - 0.5
    shape = new[0] + 2 * down, new[1] + 2 * across
    source = blur(layer, 0.3 * min(x, y)) if min(x, y) > 1.4 else layer
    flags = (cv2.INTER_CUBIC if sharp else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP
    matrix = np.array([[x, 0, shift[0]], [0, y, shift[1]]])
    return cv2.warpAffine(source, matrix, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE).reshape(
        *shape, *layer.shape[2:]
    )


def surrounding_level(pixels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A smooth surface through the `known` pixels, carried across the others."""
    grid = tuple(min(side, 10) for side in known.shape)
    weight = known.astype(np.float32)[..., None]
    total, weight = (resize(layer, grid) for layer in (pixels * weight, weight))  # type: ignore[arg-type]
    overall = total.sum((0, 1)) / weight.sum() if weight.any() else pixels.mean((0, 1))
    level = (blur(total, 1.8) + 1e-3 * overall) / (blur(weight, 1.8) + 1e-3)
    return cv2.resize(level, known.shape[::-1], interpolation=cv2.INTER_LINEAR).reshape(pixels.shape)


def smooth_noise(size: Size, cell: float, rng: np.random.Generator, layers: int = 1) -> np.ndarray:
    """Noise of about unit spread that changes over `cell` pixels."""
    grid = rng.standard_normal((int(size[0] / cell) + 2, int(size[1] / cell) + 2, layers), np.float32)
    return cv2.resize(grid, size[::-1], interpolation=cv2.INTER_CUBIC)


def depth(mask: np.ndarray) -> np.ndarray:
    """How far each pixel lies inside the mask."""
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3).clip(max=max(mask.shape))


def solid(mask: np.ndarray) -> np.ndarray:
    """Without holes or crumbs, so that a polygon describes it exactly."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(contour) + len(contour) for contour in contours]
    kept = [contour for contour, area in zip(contours, areas, strict=True) if area >= 0.1 * max(areas)]
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), kept, -1, (1,), cv2.FILLED) > 0
