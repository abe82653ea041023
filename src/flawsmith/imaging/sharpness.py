"""Gives a synthetic image the sharpness of a real one, since a classifier would learn any difference."""

from collections.abc import Callable

import numpy as np

from flawsmith.imaging.geometry import blur

BAND_SIGMAS = (0.6, 1.3)
GAIN_RANGE = (0.4, 2.5)
MEASURED_SIDE = 384


def band_levels(unit: np.ndarray) -> np.ndarray:
    """The mean amplitude of the finest detail and of the next finest."""
    return np.array([np.abs(band).mean() for band in _bands(_centre(unit))]) + 1e-6


def match_sharpness(unit: np.ndarray, real: np.ndarray, stored: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Scale the fine bands of `unit` to those of `real`, as they will be once `stored` has compressed them."""
    target, gains = band_levels(real), np.ones(len(BAND_SIGMAS))
    centre = _centre(unit)
    bands = _bands(centre)
    # The bands overlap and compression is not linear, so approach the gains in a few rounds.
    for _ in range(4):
        gains = (gains * target / band_levels(stored(_boosted(centre, bands, gains)))).clip(*GAIN_RANGE)
    return _boosted(unit, bands if centre.shape == unit.shape else _bands(unit), gains)


def _boosted(unit: np.ndarray, bands: list[np.ndarray], gains: np.ndarray) -> np.ndarray:
    return unit + sum(float(gain - 1) * band for gain, band in zip(gains, bands, strict=True))


def _bands(unit: np.ndarray) -> list[np.ndarray]:
    fine, coarse = (blur(unit, sigma) for sigma in BAND_SIGMAS)
    return [unit - fine, fine - coarse]


def _centre(unit: np.ndarray) -> np.ndarray:
    top, left = (max(0, side - MEASURED_SIDE) // 2 for side in unit.shape[:2])
    return unit[top : top + MEASURED_SIDE, left : left + MEASURED_SIDE]
