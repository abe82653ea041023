"""Gives a synthetic image the sharpness of a real one, since a classifier would learn any difference."""

from collections.abc import Callable

import cv2
import numpy as np

from flawsmith.imaging.geometry import blur

BAND_SIGMAS = (0.6, 1.3)
GAIN_RANGE = (0.4, 2.5)
MEASURED_SIDE = 384


def band_levels(unit: np.ndarray) -> np.ndarray:
    """The mean amplitude of the finest detail and of the next finest."""
    return np.array([np.abs(band).mean() for band in _bands(centre_of(unit))]) + 1e-6


def match_sharpness(unit: np.ndarray, real: np.ndarray, stored: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Scale the fine bands of `unit` to those of `real`, as they will be once `stored` has compressed them."""
    target, gains = band_levels(real), np.ones(len(BAND_SIGMAS))
    centre = centre_of(unit)
    # The bands overlap and compression is not linear, so approach the gains in a few rounds.
    for _ in range(4):
        gains = (gains * target / band_levels(stored(_boosted(centre, gains)))).clip(*GAIN_RANGE)
    return _boosted(unit, gains)


def _boosted(unit: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The sum of the scaled bands and the rest, built in place since images may be huge."""
    first, second = gains.tolist()
    result = np.multiply(unit, first, order="C")
    for sigma, weight in zip(BAND_SIGMAS, (second - first, 1 - second), strict=True):
        cv2.scaleAdd(blur(unit, sigma), weight, result, result)
    return result


def _bands(unit: np.ndarray) -> list[np.ndarray]:
    fine, coarse = (blur(unit, sigma) for sigma in BAND_SIGMAS)
    return [unit - fine, fine - coarse]


def centre_of(unit: np.ndarray) -> np.ndarray:
    """The part on which sharpness is measured."""
    top, left = (max(0, side - MEASURED_SIDE) // 2 for side in unit.shape[:2])
    return unit[top : top + MEASURED_SIDE, left : left + MEASURED_SIDE]
