"""Drops the samples that can only do harm or nothing: broken ones, those of another class, and copies."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from flawsmith.data.crops import defect_crops
from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.images import ImageItem
from flawsmith.data.signals import single_windows
from flawsmith.metrics.distribution import squared_distances
from flawsmith.metrics.lenses import ImageLens, SignalLens

BROKEN, WRONG_CLASS, COPIED = "broken", "wrong class", "near-copy"
COMPARED = 60  # real examples of each class
# A sample is of the wrong class only if it is this much nearer to another. One that is merely hard stays.
MARGIN = 0.6
FLAT, CLIPPED = 0.1, 0.4  # of the least real contrast, and more of its values than in any real example
SAME_LIGHT = 0.1

Dropped = dict[str, dict[str, int]]  # by class and cause


def sieve(real: DataSet, samples: Sequence[Item]) -> tuple[list[Item], Dropped]:
    known: DataSet = (single_windows(real) if real.kind == "signals" else real).at_most(COMPARED)
    lens: Any = SignalLens(known) if real.kind == "signals" else ImageLens(known, "resnet18")
    causes = dict.fromkeys(_broken(known, samples), BROKEN)
    causes |= dict.fromkeys(_strays(known, [item for item in samples if item not in causes], lens), WRONG_CLASS)
    causes |= dict.fromkeys(_copies(known, [item for item in samples if item not in causes], lens), COPIED)
    dropped: Dropped = {}
    for (label, cause), count in Counter((item.label, cause) for item, cause in causes.items()).items():
        dropped.setdefault(label, {})[cause] = count
    return [item for item in samples if item not in causes], dropped


def _broken(known: DataSet, samples: Sequence[Item]) -> list[Item]:
    _, spread, clipped = np.transpose([_levels(item) for item in known.items])
    least, most = FLAT * spread.min(), clipped.max() + CLIPPED
    return [item for item in samples for _, own, share in [_levels(item)] if not (own >= least and share <= most)]


def _strays(known: DataSet, samples: list[Item], lens: Any) -> list[Item]:
    seen = owners = samples
    if known.annotated:
        if len(known.defects) < 2:
            return []
        known, seen = defect_crops(known), list(defect_crops(known.having(samples)).items)  # type: ignore[arg-type]
        owners = [crop.sources[0] for crop in seen]
    if not seen:
        return []
    distances = squared_distances(lens.features(seen), lens.features(known.items))
    own = np.array([item.label for item in seen])[:, None] == [item.label for item in known.items]
    nearest, other = (np.where(side, distances, np.inf).min(1) for side in (own, ~own))
    return [owner for owner, stray in zip(owners, other < MARGIN**2 * nearest, strict=True) if stray]


def _copies(known: DataSet, samples: list[Item], lens: Any) -> list[Item]:
    """A real pattern in another light still teaches something, and so does a defect painted on another part."""
    if known.kind == "images":
        samples = [item for item in samples if len(item.sources) == 1 and _lit_alike(item, item.sources[0])]
    found = []
    for label in dict.fromkeys(item.label for item in samples):
        own = [item for item in samples if item.label == label]
        sources = (item.sources[0] for item in own if known.kind == "images")
        real = list(dict.fromkeys([*known.by_class[label], *sources]))
        theirs = lens.features(real)
        copied = lens.copies(
            real, own, squared_distances(lens.features(own), theirs), squared_distances(theirs, theirs)
        )
        found += [item for item, flag in zip(own, copied, strict=True) if flag]
    return found


def _lit_alike(sample: Item, source: Item) -> bool:
    return np.allclose(_levels(sample)[:2], _levels(source)[:2], rtol=SAME_LIGHT)


def _levels(item: Any) -> tuple[float, float, float]:
    """The mean, the spread, and the share of values that lie at either extreme."""
    values = item.preview() if isinstance(item, ImageItem) else item.samples()
    return values.mean(), values.std(), np.isin(values, (values.min(), values.max())).mean()
