"""Drops the samples that can only do harm or nothing: broken ones, those of another class, and copies."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from flawsmith.data.cache import PREVIEWS
from flawsmith.data.crops import defect_crops
from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.images import ImageItem
from flawsmith.data.signals import single_windows
from flawsmith.metrics.distribution import squared_distances
from flawsmith.metrics.lenses import ImageLens, SignalLens

COMPARED = 60  # real examples of each class
# A sample is of the wrong class only if it is this much nearer to another. One that is merely hard stays.
MARGIN = 0.6
FLAT, CLIPPED = 0.1, 0.4  # of the least real contrast, and more of its values than in any real example
SAME_LIGHT = 0.1
REMIX = "remix"

Dropped = dict[str, dict[str, int]]  # by class and cause


class Sieve:
    def __init__(self, real: DataSet) -> None:
        self.real: DataSet[Any] = (single_windows(real) if real.kind == "signals" else real).at_most(COMPARED)
        lens: Any = SignalLens if real.kind == "signals" else partial(ImageLens, network="resnet18")
        self.lens = lens(self.real)
        _, spread, clipped = np.transpose([_levels(item) for item in self.real.items])
        self.least_spread, self.most_clipped = FLAT * spread.min(), clipped.max() + CLIPPED
        self.known = self._defects_of(self.real.items) if len(real.defects) > 1 or not real.annotated else ()

    def kept(self, samples: list[Item], dropped: Dropped) -> list[Item]:
        """The usable samples. The others are counted in `dropped`."""
        for cause, find in (("broken", self._broken), ("wrong class", self._strays), ("near-copy", self._copies)):
            found = set(find(samples))
            for item in (item for item in samples if item in found):
                own = dropped.setdefault(item.label, {})
                own[cause] = own.get(cause, 0) + 1
            samples = [item for item in samples if item not in found]
        return samples

    def _broken(self, samples: list[Item]) -> list[Item]:
        def whole(item: Item) -> bool:
            _, spread, clipped = _levels(item)
            return not item.warning and spread >= self.least_spread and clipped <= self.most_clipped  # NaN fails

        return [item for item in samples if not whole(item)]

    def _strays(self, samples: list[Item]) -> list[Item]:
        if not self.known or not (seen := self._defects_of(samples)):
            return []
        distances = squared_distances(self.lens.features(seen), self.lens.features(self.known))
        own = np.array([item.label for item in seen])[:, None] == [item.label for item in self.known]
        nearest, other = (np.where(side, distances, np.inf).min(1) for side in (own, ~own))
        strays = np.flatnonzero(own.any(1) & (other < MARGIN**2 * nearest)).tolist()
        return [seen[row].sources[0] if self.real.annotated else seen[row] for row in strays]

    def _copies(self, samples: list[Item]) -> list[Item]:
        """Remixed classes lose equal shares. One that kept only its relit samples would be known by its light."""
        copies = self._all_copies(samples)
        made = Counter(item.label for item in samples if item.method == REMIX)
        remixed = {label: [item for item in copies if (item.method, item.label) == (REMIX, label)] for label in made}
        share = min((len(remixed[label]) / made[label] for label in made), default=0)
        spared = {item for label, own in remixed.items() for item in own[round(share * made[label]) :]}
        return [item for item in copies if item not in spared]

    def _all_copies(self, samples: list[Item]) -> list[Item]:
        """A real pattern in another light still teaches something, and so does a defect painted on another part."""
        if images := self.real.kind == "images":
            samples = [item for item in samples if len(item.sources) == 1 and _lit_alike(item, item.sources[0])]
        if not samples:
            return []
        real = list(dict.fromkeys([*self.real.items, *(item.sources[0] for item in samples if images)]))
        ours, theirs = self.lens.features(samples), self.lens.features(real)
        copied = self.lens.copies(real, samples, squared_distances(ours, theirs), squared_distances(theirs, theirs))
        return list(compress(samples, copied))

    def _defects_of(self, items: Sequence[Item]) -> Sequence[Item]:
        return defect_crops(self.real.having(items)).items if self.real.annotated else items


def _lit_alike(sample: Item, source: Item) -> bool:
    return np.allclose(_levels(sample)[:2], _levels(source)[:2], rtol=SAME_LIGHT)


def _levels(item: Any) -> np.ndarray:
    """The mean, the spread, and the share of values that lie at either extreme."""

    def of(values: np.ndarray) -> np.ndarray:
        return np.array([values.mean(), values.std(), ((values == values.min()) | (values == values.max())).mean()])

    if isinstance(item, ImageItem):
        return PREVIEWS.get((item.cache_key, "levels"), lambda: of(item.preview()))
    return of(item.samples())
