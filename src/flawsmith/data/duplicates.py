"""Finds items that show the same thing, so that they stay on one side of every split."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from flawsmith.data.images import ImageItem
from flawsmith.data.signals import SignalItem
from flawsmith.imaging.framing import fingerprint, grain_print
from flawsmith.parallel import thread_map

SIDE, PEAK_SPACING, LANDMARK = 48, 256, 32
# Distances are 1 - correlation. Parts in a fixture all correlate, so a duplicate must also be far nearer
# than images that are merely alike.
SAME, NEAR, NEAR_SHARE = 0.002, 0.1, 0.15
# More look-alikes than this are likelier one design than one part, so their grain must agree as well.
SHOTS_OF_A_PART, SAME_GRAIN = 6, 0.45


def duplicate_pairs(items: Sequence[Any]) -> list[tuple[int, int]]:
    """Index pairs, the lower first, of nearly equal images or of recordings that share a stretch."""
    if len(items) < 2:
        return []
    return _image_pairs(items) if isinstance(items[0], ImageItem) else _recording_pairs(items)


def _recording_pairs(items: Sequence[SignalItem]) -> list[tuple[int, int]]:
    """The samples after a tall peak are a landmark, wherever the recording was cut."""
    from scipy.ndimage import maximum_filter1d  # slow to import, and images do not need it

    owners: dict[bytes, int] = {}
    shared: Counter[tuple[int, int]] = Counter()
    for index, item in enumerate(items):
        wave = item.samples()[:, 0]
        peaks = np.flatnonzero(wave == maximum_filter1d(wave, PEAK_SPACING))
        for landmark in {wave[peak : peak + LANDMARK].tobytes() for peak in peaks[peaks < len(wave) - LANDMARK]}:
            if (owner := owners.setdefault(landmark, index)) != index:
                shared[owner, index] += 1
    return sorted(pair for pair, count in shared.items() if count > 1)


def _image_pairs(items: Sequence[ImageItem]) -> list[tuple[int, int]]:
    distances = _distances(items, fingerprint)
    alike = np.nanquantile(distances, 0.25, axis=1, method="higher")
    near = distances < np.minimum(NEAR, NEAR_SHARE * np.minimum.outer(alike, alike))
    _, families = connected_components(near, directed=False)
    if len(crowd := np.flatnonzero(np.bincount(families)[families] > SHOTS_OF_A_PART)):
        near[np.ix_(crowd, crowd)] &= _distances([items[index] for index in crowd.tolist()], grain_print) < SAME_GRAIN
    return [
        (first, second)
        for first, second in np.argwhere(np.triu(near | (distances < SAME), 1)).tolist()
        if near[first, second] or items[first].read_bytes() == items[second].read_bytes()
    ]


def _distances(items: Sequence[ImageItem], printed: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
    """Between all pairs, each in the mirroring that fits best."""
    prints = np.stack(list(thread_map(lambda item: printed(item.preview(), SIDE), items)))
    rows = prints.reshape(len(items), -1)
    distances = np.full((len(items), len(items)), np.inf, np.float32)
    for axes in ((), (1,), (2,), (1, 2)):
        np.minimum(distances, 1 - rows @ np.flip(prints, axes).reshape(rows.shape).T, out=distances)
    np.fill_diagonal(distances, np.nan)
    return distances
