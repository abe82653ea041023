"""`smote`: a spectrum between those of a window and one of its nearest neighbours (Chawla et al.)."""

import numpy as np

from flawsmith.data.signals import SignalItem, SignalSet
from flawsmith.generators.base import Settings
from flawsmith.generators.waves import Wave, WaveMethod
from flawsmith.metrics.distribution import squared_distances
from flawsmith.parallel import thread_map
from flawsmith.vibration.spectra import Carriers

NEIGHBOURS = 5
CHUNK = 48  # windows whose arrays stay in the processor's cache


class Smote(WaveMethod):
    def __init__(self, examples: SignalSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self._known: dict[str, tuple[list[SignalItem], Carriers]] = {}

    def make(self, label: str, count: int, rng: np.random.Generator) -> list[Wave]:
        if label not in self._known:
            items = self.examples.by_class[label]
            windows = np.concatenate([item.windows() for item in items])
            self._known[label] = [item for item in items for _ in range(item.amount)], Carriers(windows)
        owners, carriers = self._known[label]
        spectra, flat = carriers.magnitudes, carriers.magnitudes.reshape(len(owners), -1)
        first = rng.integers(len(flat), size=count)
        # A window is its own nearest neighbour, and is taken only if it has no other.
        ranks = rng.integers(min(1, len(flat) - 1), min(NEIGHBOURS + 1, len(flat)), size=count)
        distinct, rows = np.unique(first, return_inverse=True)
        second = squared_distances(flat[distinct], flat).argsort(1)[rows, ranks]
        shares = rng.random((count, 1, 1), np.float32)

        def between(start: int) -> np.ndarray:
            ours, theirs, share = first[start:][:CHUNK], second[start:][:CHUNK], shares[start:][:CHUNK]
            return carriers.reshaped(ours, (1 - share) * spectra[ours] + share * spectra[theirs])

        made = (wave for chunk in thread_map(between, range(0, count, CHUNK)) for wave in chunk)
        pairs = zip(made, first.tolist(), second.tolist(), strict=True)
        return [Wave(wave, (owners[a], owners[b])) for wave, a, b in pairs]
