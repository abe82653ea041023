"""Sizes and resampling. A size is (height, width)."""

import math

import cv2
import numpy as np

Size = tuple[int, int]


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[0], pixels.shape[1]


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Average when reducing, and interpolate when enlarging."""
    if size_of(pixels) == size:
        return pixels
    reduces = math.prod(size) < math.prod(size_of(pixels))
    resized = cv2.resize(pixels, size[::-1], interpolation=cv2.INTER_AREA if reduces else cv2.INTER_CUBIC)
    return resized.reshape(*size, *pixels.shape[2:])


def within_area(size: Size, side: int) -> Size:
    """`size`, reduced at its own aspect to about the area of a `side` × `side` square."""
    scale = min(1.0, side / math.sqrt(math.prod(size)))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def blur(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), sigma).reshape(pixels.shape)


def mirrored(pixels: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """A contiguous `np.flip`, which OpenCV makes many times faster."""
    flipped = cv2.flip(pixels, axes[0] if len(axes) == 1 else -1) if axes else np.ascontiguousarray(pixels)
    return flipped.reshape(pixels.shape)


def random_crop(pixels: np.ndarray, size: Size, rng: np.random.Generator) -> np.ndarray:
    top, left = (rng.integers(whole - part + 1) for whole, part in zip(size_of(pixels), size, strict=True))
    return pixels[top : top + size[0], left : left + size[1]]
