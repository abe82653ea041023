"""Probability laws of grey levels, fitted to a histogram. Every law is truncated to the pixel range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, optimize, signal, special

LEVELS, PEAKS = 256, 3
EDGES = np.arange(LEVELS + 1) - 0.5


def _cauchy(x: np.ndarray, location: float, scale: float) -> np.ndarray:
    return 0.5 + np.arctan((x - location) / scale) / np.pi


def _laplace(x: np.ndarray, location: float, scale: float) -> np.ndarray:
    return 0.5 - 0.5 * np.sign(x - location) * np.expm1(-np.abs(x - location) / scale)


def _weibull(x: np.ndarray, location: float, scale: float, shape: float) -> np.ndarray:
    return -np.expm1(-(((x - location).clip(0) / scale) ** shape))


# Each takes a location first, and then only positive parameters.
CUMULATIVE: dict[str, Callable[..., np.ndarray]] = {
    "normal": lambda x, location, scale: special.ndtr((x - location) / scale),
    "Cauchy": _cauchy,
    "Laplace": _laplace,
    "Cauchy peaks": lambda x, location, scale, weight: weight * _cauchy(x, location, scale),
    "Weibull": _weibull,
}


@dataclass(frozen=True)
class Law:
    """The sum of its `terms`, each a row of parameters. Only a mixture has several."""

    family: str
    terms: Sequence[Sequence[float]]

    def chances(self) -> np.ndarray:
        """Of each grey level."""
        shares = np.diff(sum(CUMULATIVE[self.family](EDGES, *term) for term in self.terms)).clip(0) + 1e-12
        return shares / shares.sum()

    def squared_error(self, histogram: np.ndarray) -> float:
        """Eq. 26."""
        return float(np.square(self.chances() - histogram / histogram.sum()).sum())


def histogram_of(unit: np.ndarray) -> np.ndarray:
    return np.bincount(np.rint(unit.clip(0, 1) * (LEVELS - 1)).astype(int).ravel(), minlength=LEVELS)


def fit_laws(histogram: np.ndarray) -> list[Law]:
    """One law of each family, the nearest to the histogram first."""
    return sorted((fit_law(family, histogram) for family in CUMULATIVE), key=lambda law: law.squared_error(histogram))


def fit_law(family: str, histogram: np.ndarray) -> Law:
    """Maximum likelihood (eqs. 9 to 11) of the histogram's bins, which unlike a Weibull density is bounded."""
    shares, starts = histogram / histogram.sum(), np.array(_starts(family, histogram), float)

    def law(free: np.ndarray) -> Law:
        rows = free.reshape(starts.shape[1:])
        terms = np.column_stack([16 * rows[:, 0], np.exp(rows[:, 1:])])
        if len(terms) > 1:
            terms[:, 2] /= terms[:, 2].sum()
        return Law(family, sorted(terms.tolist()))

    def surprise(free: np.ndarray) -> float:
        return float(-shares @ np.log(law(free).chances()))

    # Wider bounds would let a truncated law slide away for ever.
    bounds = [(-16, 32), (-4, 7), (-4, 3)][: starts.shape[2]] * starts.shape[1]
    free = np.dstack([starts[..., :1] / 16, np.log(starts[..., 1:])]).reshape(len(starts), -1)
    fits = (optimize.minimize(surprise, start, method="L-BFGS-B", bounds=bounds) for start in free)
    return law(min(fits, key=lambda fit: fit.fun).x)


def _starts(family: str, histogram: np.ndarray) -> list[list[list[float]]]:
    lowest, *quartiles = np.searchsorted(histogram.cumsum() / histogram.sum(), [1e-4, 0.25, 0.5, 0.75]).tolist()
    middle, spread = quartiles[1], max(0.5, (quartiles[2] - quartiles[0]) / 2)
    if family == "Weibull":
        return [[[lowest - gap, middle - lowest + gap + 0.5, shape]] for gap, shape in ((0, 0.7), (spread, 3))]
    if family != "Cauchy peaks":
        return [[[middle, spread]]]
    places, found = signal.find_peaks(np.pad(ndimage.gaussian_filter1d(histogram * 1.0, 2), 1), prominence=0)
    summits = [*(places[found["prominences"].argsort()[::-1]] - 1), *quartiles][:PEAKS]
    return [[[place, spread / 3, 1] for place in places] for places in (quartiles, summits)]
