"""`smote`: a spectrum between those of a window and one of its nearest neighbours (Chawla et al.)."""

import numpy as np

from flawsmith.data.signals import SignalItem, SignalSet
from flawsmith.generators.base import Settings
from flawsmith.generators.waves import Wave, WaveMethod
from flawsmith.metrics.distribution import squared_distances
from flawsmith.vibration.spectra import fft_magnitudes, with_magnitudes

NEIGHBOURS = 5


class Smote(WaveMethod):
    def __init__(self, examples: SignalSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self._known: dict[str, tuple[list[SignalItem], np.ndarray, np.ndarray]] = {}

    def make(self, label: str, count: int, rng: np.random.Generator) -> list[Wave]:
        if label not in self._known:
            items = self.examples.by_class[label]
            windows = np.concatenate([item.windows() for item in items])
            self._known[label] = [item for item in items for _ in range(item.amount)], windows, fft_magnitudes(windows)
        owners, windows, spectra = self._known[label]
        first, flat = rng.integers(len(windows), size=count), spectra.reshape(len(spectra), -1)
        # A window is its own nearest neighbour, and is taken only if it has no other.
        ranks = rng.integers(min(1, len(flat) - 1), min(NEIGHBOURS + 1, len(flat)), size=count)
        second = squared_distances(flat[first], flat).argsort(1)[np.arange(count), ranks]
        between = spectra[first] + rng.random((count, 1, 1), np.float32) * (spectra[second] - spectra[first])
        made = with_magnitudes(windows[first], between)
        return [Wave(wave, (owners[a], owners[b])) for wave, a, b in zip(made, first, second, strict=True)]
