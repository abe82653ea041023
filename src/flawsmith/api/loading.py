"""`load` and `inspect`, and the checks that come before any training."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from flawsmith.data.checks import cautions, giveaways, too_few, unreadable
from flawsmith.data.dataset import CLEAN, DataSet
from flawsmith.data.duplicates import duplicate_pairs
from flawsmith.errors import InputError, refuse
from flawsmith.formats.arrays import from_arrays
from flawsmith.formats.reading import read_dataset

Source = Any  # a path, a DataSet, arrays, or a tuple (arrays, labels)
# Training holds this many items in memory at most. The rest are copied to the output, and not otherwise used.
WORKING_SET = 2400
# `inspect` opens only some files of a large data set, so that it answers quickly on any data set.
INSPECTED, INSPECTED_WHOLLY = 100, 1500


def load(data: Source, labels: Any = None, *, groups: Any = None, good: str | None = None) -> DataSet:
    """A data set from a folder in any layout that flawsmith reads, or from arrays and their labels."""
    loaded = _as_dataset(data, labels, groups, good)
    refuse(loaded.problems)
    return loaded


def load_unlabelled(data: Source) -> DataSet:
    """Files to apply a model to. What is wrong with their labels does not matter."""
    return _as_dataset(data, None, None, None)


def inspect(data: Source, *, good: str | None = None, thorough: bool = False) -> dict[str, Any]:
    """What was found, with `warnings` and with the `problems` that would stop a run."""
    loaded = _as_dataset(data, None, None, good)
    opened = loaded if thorough or len(loaded) <= INSPECTED_WHOLLY else bounded(loaded, INSPECTED)
    broken = unreadable(opened.items)
    problems = [*loaded.problems, *broken, *too_few(loaded)]
    warnings = [*loaded.warnings, *cautions(loaded)]
    if not broken and loaded.kind == "images":
        warnings += giveaways(opened.real()) + _duplicate_warnings(bounded(opened.real(), WORKING_SET))
    splits = Counter(item.split for item in loaded.items)
    return {
        "kind": loaded.kind,
        "format": loaded.layout.name,
        "task": loaded.task,
        "items": len(loaded),
        "opened": len(opened),
        "classes": {label: count for label, count in loaded.counts.items() if label != CLEAN},
        "clean": loaded.counts.get(loaded.good or "", 0),
        "good": None if loaded.good == CLEAN else loaded.good,
        "splits": dict(splits),
        "groups": len({item.group for item in loaded.items} - {""}),
        "synthetic": sum(item.synthetic for item in loaded.items),
        "warnings": [*problems, *warnings],
        "problems": problems,
    }


def bounded(data: DataSet, limit: int = WORKING_SET) -> DataSet:
    """About `limit` items at most. Small classes stay whole, and large ones share what is left."""
    left, counts = limit, sorted(data.counts.values())
    for place, count in enumerate(counts):
        if count * (len(counts) - place) > left:
            return data.at_most(max(2, left // (len(counts) - place)))
        left -= count
    return data


def training_part(data: DataSet) -> DataSet:
    """The real training items that a run works on, all of them read once and found sound."""
    train = bounded(data.real("train"))
    refuse([*too_few(data), *unreadable(train.items)])
    return train


def paths_among(*sources: Source) -> list[Path]:
    roots = (source.where if isinstance(source, DataSet) else source for source in sources)
    return [Path(root) for root in roots if isinstance(root, str | os.PathLike) and Path(root).exists()]


def positive(option: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise InputError(f"{option} {value}: must be at least 1.")


def _as_dataset(data: Source, labels: Any, groups: Any, good: str | None) -> DataSet:
    if isinstance(data, DataSet):
        return data.with_good(good)
    if isinstance(data, str | os.PathLike):
        return read_dataset(Path(data), good)
    if isinstance(data, tuple) and len(data) == 2 and labels is None:
        data, labels = data
    return from_arrays(data, labels, groups, good)


def _duplicate_warnings(data: DataSet) -> list[str]:
    pairs = [(data.items[first], data.items[second]) for first, second in duplicate_pairs(data.items)]
    kinds = {
        "lie in different splits, which flatters a score": [(a, b) for a, b in pairs if a.split != b.split],
        "have different classes": [(a, b) for a, b in pairs if a.label != b.label and data.task == "classes"],
        "will be kept on one side of every split": [(a, b) for a, b in pairs if a.split == b.split and not a.group],
    }
    return [
        f"{len(found)} pairs of near-duplicates {what} (first: {found[0][0].name} and {found[0][1].name})."
        for what, found in kinds.items()
        if found
    ]
