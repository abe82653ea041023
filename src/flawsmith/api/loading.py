"""`load` and `inspect`, and the checks that come before any training."""

import math
import os
import statistics
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from flawsmith.data.checks import cautions, faults, giveaways, only_synthetic, too_few, unreadable
from flawsmith.data.dataset import CLEAN, WORKING_SET, DataSet
from flawsmith.data.duplicates import duplicate_pairs
from flawsmith.data.windowing import default_window, windowed
from flawsmith.errors import InputError, refuse
from flawsmith.formats.arrays import from_arrays
from flawsmith.formats.folder import tidy
from flawsmith.formats.reading import read_dataset
from flawsmith.progress import listener

Source = Any  # a path, a DataSet, arrays, or a tuple (arrays, labels)
# What training holds in memory is bounded. The other items are copied to the output, and not otherwise used.
WORKING_PIXELS, FEWEST_LARGE = 2_400_000_000, 60
FILES_A_SECOND, SMALLEST_WORKING_SET = 8, 600
# `inspect` opens only some files of a large data set, so that it answers quickly on any data set.
INSPECTED, INSPECTED_WHOLLY = 100, 1500


def load(
    data: Source,
    labels: Any = None,
    *,
    groups: Any = None,
    good: str | None = None,
    sample_rate: float | None = None,
    rpm: Any = None,
) -> DataSet:
    """A data set from a folder in any layout that flawsmith reads, or from arrays and what is known of each."""
    loaded = _as_dataset(data, good, labels, groups=groups, sample_rate=sample_rate, rpm=rpm)
    refuse(loaded.problems)
    return loaded


def load_beside(data: Source, other: DataSet) -> DataSet:
    """Further real data, whose clean class may have the name that it has in `other`."""
    loaded = load(read_dataset(Path(data), other.good) if isinstance(data, str | os.PathLike) else data)
    if all(item.synthetic for item in loaded.items):
        raise InputError(only_synthetic(loaded))
    return loaded


def load_unlabelled(data: Source) -> DataSet:
    """Files to apply a model to. What is wrong with their labels does not matter."""
    loaded = _as_dataset(data, None)
    refuse(loaded.layout.left_out)
    if made := sum(item.synthetic for item in loaded.items):
        listener().note(f"{made} files are synthetic (synth_*). How a model does on them says nothing of real parts.")
    return loaded


def inspect(data: Source, *, good: str | None = None, thorough: bool = False) -> dict[str, Any]:
    """What was found, with `warnings` and with the `problems` that would stop a run."""
    loaded = _as_dataset(data, good)
    opened = loaded if thorough or len(loaded) <= INSPECTED_WHOLLY else bounded(loaded, INSPECTED)
    details: dict[str, Any] = {}
    if loaded.kind == "signals":
        # Synthetic recordings are as long as the window of the run that made them, and are never cut again.
        made = [item for item in opened.items if item.synthetic]
        cut = with_window(opened.having([item for item in opened.items if not item.synthetic] or made), None)
        first = cut.items[0]
        details = {"sample_rate": first.rate, "channels": list(first.channels), "window": first.window}
        opened = cut.having([*(item for item in cut.items if not item.synthetic), *made])
    broken = faults(opened.items)
    # Labels that cannot be read would pass for missing examples.
    lacking = [] if loaded.problems and not loaded.real("train").defects else too_few(loaded)
    problems = [*loaded.problems, *broken.values(), *lacking]
    warnings = [*loaded.warnings, *cautions(loaded)]
    if sound := opened.having(item for item in opened.real().items if item not in broken):
        warnings += giveaways(sound) + _duplicate_warnings(bounded(sound))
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
        **details,
        "warnings": [*problems, *warnings],
        "problems": problems,
    }


def working_set(seconds: float) -> int:
    """Each file costs a fixed time to read and to find its features, so a short run takes fewer."""
    return round(min(WORKING_SET, max(SMALLEST_WORKING_SET, FILES_A_SECOND * seconds)))


def bounded(data: DataSet, limit: int = WORKING_SET) -> DataSet:
    """About `limit` items at most, and fewer of large images. Small classes stay whole; the rest share what is left."""
    if data.kind == "images" and len(data) > FEWEST_LARGE:
        limit = min(limit, max(FEWEST_LARGE, WORKING_PIXELS // _usual_pixels(data)))
    left, counts = limit, sorted(data.counts.values())
    for place, count in enumerate(counts):
        if count * (len(counts) - place) > left:
            return data.at_most(max(2, left // (len(counts) - place)))
        left -= count
    return data


def with_window(data: DataSet, window: int | None) -> DataSet:
    """Recordings ready to be cut, by default into the window that suits the training data."""
    if data.kind == "signals" and data.items:
        return windowed(
            data, default_window(data.real("train") or data) if window is None else window, data.items[0].rate
        )
    if window is not None:
        raise InputError(f"--window: {data.where} holds images, not recordings. Leave --window out.")
    return data


def training_part(data: DataSet, window: int | None = None, limit: int = WORKING_SET) -> DataSet:
    """The real training items that a run works on, all of them read once and found sound."""
    train = bounded(data.real("train"), limit)
    train = with_window(train, window) if train.items else train
    refuse([*too_few(data), *unreadable(train.items)])
    return train


def paths_among(*sources: Source) -> list[Path]:
    roots = (source.where if isinstance(source, DataSet) else source for source in sources)
    return [Path(root) for root in roots if isinstance(root, str | os.PathLike) and Path(root).exists()]


def positive(option: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise InputError(f"{option} {value}: must be at least 1.")


def _usual_pixels(data: DataSet) -> int:
    counts = [1]
    for item in data.items[:: len(data) // 16 + 1]:
        with suppress(InputError):  # it is reported when the files are checked
            counts.append(math.prod(item.size))
    return statistics.median_high(counts)


def _as_dataset(data: Source, good: str | None, labels: Any = None, **about: Any) -> DataSet:
    good = tidy(good) if isinstance(good, str) else good
    if isinstance(data, DataSet):
        return data.with_good(good)
    if isinstance(data, str | os.PathLike):
        return read_dataset(Path(data), good).with_good(good)
    if isinstance(data, tuple) and len(data) == 2 and labels is None:
        data, labels = data
    return from_arrays(data, labels, good=good, **about).with_good(good)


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
