"""Finds images that show the same thing, so that they stay on one side of every split."""

from collections.abc import Sequence

import numpy as np

from flawsmith.data.images import ImageItem
from flawsmith.imaging.framing import fingerprint
from flawsmith.parallel import thread_map

SIDE = 48
# Distances are 1 - correlation. Parts in a fixture all correlate, so a duplicate must also be far nearer
# than images that are merely alike.
SAME, NEAR, NEAR_SHARE = 0.002, 0.1, 0.15


def duplicate_pairs(items: Sequence[ImageItem]) -> list[tuple[int, int]]:
    """Index pairs of equal or nearly equal images, flipped copies included."""
    if len(items) < 2:
        return []
    prints = np.stack(list(thread_map(lambda item: fingerprint(item.preview(), SIDE), items)))
    rows = prints.reshape(len(items), -1)
    distances = np.full((len(items), len(items)), np.inf, np.float32)
    for axes in ((), (1,), (2,), (1, 2)):
        np.minimum(distances, 1 - rows @ np.flip(prints, axes).reshape(rows.shape).T, out=distances)
    np.fill_diagonal(distances, np.nan)
    alike = np.nanquantile(distances, 0.25, axis=1, method="higher")
    limit = np.minimum(NEAR, NEAR_SHARE * np.minimum.outer(alike, alike))
    pairs = np.argwhere(np.triu((distances < limit) | (distances < SAME), 1))
    return [
        (first, second)
        for first, second in pairs.tolist()
        if distances[first, second] < limit[first, second] or items[first].read_bytes() == items[second].read_bytes()
    ]
