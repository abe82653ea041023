"""Which crops and flips leave an image looking like one of its kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flawsmith.imaging.geometry import blur, mirrored, random_crop, resize, size_of
from flawsmith.imaging.pixel_space import grey

SIDE = 32
# Images that agree this well with the mean of the others show a part in a fixture, not a free surface.
FIXED_AGREEMENT = 0.6
SYMMETRIC_AGREEMENT = 0.8


@dataclass(frozen=True)
class Framing:
    """`fixed` parts keep their place in the frame, and flip only along `flips`, the axes where they are symmetric."""

    fixed: bool = False
    flips: tuple[int, ...] = (0, 1)

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> "Framing":
        prints = np.stack([fingerprint(image) for image in images])
        total = prints.sum(0)
        if len(prints) < 2 or np.median([_cosine(one, total - one) for one in prints]) < FIXED_AGREEMENT:
            return cls()
        return cls(True, tuple(axis for axis in (0, 1) if _cosine(total, np.flip(total, axis)) > SYMMETRIC_AGREEMENT))

    def vary(self, pixels: np.ndarray, rng: np.random.Generator, smallest: float) -> np.ndarray:
        """A random flip of a random crop that keeps at least `smallest` of each side."""
        share = rng.uniform(max(smallest, 0.97) if self.fixed else smallest, 1)
        height, width = (max(1, round(side * share)) for side in size_of(pixels))
        return self.flip(random_crop(pixels, (height, width), rng), rng)

    def flip(self, pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return mirrored(pixels, self.random_axes(rng))

    def random_axes(self, rng: np.random.Generator) -> tuple[int, ...]:
        return tuple(axis for axis in self.flips if rng.random() < 0.5)


def fingerprint(pixels: np.ndarray, side: int = SIDE) -> np.ndarray:
    """A small square of unit length that keeps an image's pattern and drops its lighting."""
    small = resize(grey(pixels), (side, side))
    pattern = small - blur(small, side / 12)
    pattern -= pattern.mean()
    return pattern / (np.linalg.norm(pattern) + 1e-6)


def grain_print(pixels: np.ndarray, side: int) -> np.ndarray:
    """Like `fingerprint`, but a faint mark counts as much as a strong edge, and lines across the frame not at all."""
    small = resize(grey(pixels), (side, side))
    grain = small - blur(small, 1)
    for axis in (0, 1):
        grain -= np.median(grain, axis, keepdims=True)
    signs = np.sign(grain) - np.sign(grain).mean()
    return signs / (np.linalg.norm(signs) + 1e-6)


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
