"""`smote`: a spectrum between those of a window and one of its nearest neighbours (Chawla et al.)."""

import numpy as np

from flawsmith.data.signals import SignalItem, SignalSet
from flawsmith.generators.base import Settings
from flawsmith.generators.waves import Wave, WaveMethod
from flawsmith.metrics.distribution import squared_distances
from flawsmith.vibration.spectra import Carriers

NEIGHBOURS = 5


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
        flat = carriers.magnitudes.reshape(len(owners), -1)
        first = rng.integers(len(flat), size=count)
        # A window is its own nearest neighbour, and is taken only if it has no other.
        ranks = rng.integers(min(1, len(flat) - 1), min(NEIGHBOURS + 1, len(flat)), size=count)
        distinct, rows = np.unique(first, return_inverse=True)
        second = squared_distances(flat[distinct], flat).argsort(1)[rows, ranks]
        pairs, counts = np.unique(first * len(flat) + second, return_counts=True)
        # With one window's phases, to mix spectra is to mix waves. So a pair needs only its two ends worked out.
        ours, theirs = np.divmod(pairs, len(flat))
        mixes = _mixes(carriers.windows[ours], carriers.reshaped(ours, carriers.magnitudes[theirs]), counts, rng)
        sources = ((owners[a], owners[b]) for a, b in zip(ours.tolist(), theirs.tolist(), strict=True))
        return [Wave(wave, both) for waves, both in zip(mixes, sources, strict=True) for wave in waves]


def _mixes(first: np.ndarray, second: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """For each pair of windows of one level and offset, so many random mixes that keep both."""
    offsets = first.mean(1, keepdims=True)
    ends = np.stack([(own - offsets).swapaxes(1, 2) for own in (first, second)], 2)  # (pair, channel, end, sample)
    products = np.einsum("pcai,pcbi->pcab", ends, ends).repeat(counts, 0)
    shares = rng.random(counts.sum(), np.float32)
    weights = np.column_stack([1 - shares, shares])
    gains = np.sqrt(products[..., 0, 0] / (np.einsum("na,nb,ncab->nc", weights, weights, products) + 1e-30))
    parts = np.split(gains.T[..., None] * weights, counts.cumsum()[:-1], 1)
    return [(own @ pair).transpose(1, 2, 0) + offset for own, pair, offset in zip(parts, ends, offsets, strict=True)]
