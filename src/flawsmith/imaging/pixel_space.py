"""One way to hold a data set's pixels while we work on them, whatever each file stores."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from flawsmith.imaging.codec import Encoding


@dataclass(frozen=True)
class PixelSpace:
    """Floats from 0 to 1 in the channels that carry something.

    Grey stored as colour has one channel, and a constant alpha has none. `low` and `high` are the levels
    that the 16-bit files use, since a camera seldom fills all 16 bits.
    """

    colours: int = 3
    alpha: bool = False
    low: int = 0
    high: int = 65535

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> "PixelSpace":
        coloured = any(p.shape[2] >= 3 and (p[..., :2] != p[..., 1:3]).any() for p in images)
        alpha = any(has_alpha(p) and p[..., -1].min() < np.iinfo(p.dtype).max for p in images)
        deep = [without_alpha(p) for p in images if p.dtype == np.uint16]
        low, high = (int(min(p.min() for p in deep)), int(max(p.max() for p in deep))) if deep else (0, 65535)
        return cls(3 if coloured else 1, alpha, low, max(high, low + 1))

    @property
    def channels(self) -> int:
        return self.colours + self.alpha

    def to_unit(self, pixels: np.ndarray) -> np.ndarray:
        low, high = self._levels(pixels.dtype.itemsize * 8)
        unit = _with_colours(without_alpha(pixels), self.colours).astype(np.float32)
        unit -= low
        unit /= high - low
        if not self.alpha:
            return unit
        alpha = pixels[..., -1:] / np.iinfo(pixels.dtype).max if has_alpha(pixels) else np.ones_like(unit[..., :1])
        return np.concatenate([unit, alpha], 2, dtype=np.float32)

    def to_stored(self, unit: np.ndarray, like: Encoding) -> np.ndarray:
        low, high = self._levels(like.bits)
        top = 2**like.bits - 1
        levels = unit[..., : self.colours] * (high - low)
        levels += low + 0.5
        stored = _with_colours(
            levels.clip(0, top, out=levels).astype(f"uint{like.bits}"), 3 if like.channels >= 3 else 1
        )
        if like.channels in (1, 3):
            return stored
        alpha = unit[..., -1:].clip(0, 1) if self.alpha else np.ones_like(unit[..., :1])
        return np.concatenate([stored, np.rint(alpha * top).astype(stored.dtype)], 2)

    def _levels(self, bits: int) -> tuple[int, int]:
        return (self.low, self.high) if bits == 16 else (0, 255)


def has_alpha(pixels: np.ndarray) -> bool:
    return pixels.shape[2] in (2, 4)


def without_alpha(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., :-1] if has_alpha(pixels) else pixels


def grey(pixels: np.ndarray) -> np.ndarray:
    """Brightness as a 2-D float array, on the scale of the input."""
    return _with_colours(without_alpha(pixels), 1)[..., 0].astype(np.float32)


def _with_colours(pixels: np.ndarray, colours: int) -> np.ndarray:
    if pixels.shape[2] == colours:
        return pixels
    return np.atleast_3d(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if colours == 1 else cv2.COLOR_GRAY2RGB))
