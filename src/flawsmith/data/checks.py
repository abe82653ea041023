"""What is wrong with a data set, found before any training."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from flawsmith.data.dataset import CLEAN, DataSet, Item
from flawsmith.data.windowing import window_cautions
from flawsmith.errors import InputError
from flawsmith.parallel import thread_map

FEW_EXAMPLES = 5


def unreadable(items: Iterable[Item]) -> list[str]:
    return list(faults(items).values())


def faults(items: Iterable[Item]) -> dict[Item, str]:
    """The items that cannot be used, each with the reason."""

    def problem(item: Item) -> str | None:
        try:
            item.check()
        except InputError as error:
            return str(error)
        except MemoryError:
            return f"{item.where}: needs more memory than there is. Make it smaller, or remove it."
        return None

    listed = list(items)
    return {item: found for item, found in zip(listed, thread_map(problem, listed), strict=True) if found}


def too_few(data: DataSet) -> list[str]:
    """The classes that a generator cannot learn from."""
    train = data.real("train")
    if data.items and all(item.synthetic for item in data.items):
        return [only_synthetic(data)]
    if not train.items and (held := data.real().items):
        return [f"{data.where}: all its real files are held out (first: {held[0].name}). Move some to `train`."]
    if not train.defects:
        return [f"{data.where}: holds no real training example of a defect. Add some, or check --good."]
    if data.task != "classes":
        return []
    return [
        f"{items[0].where}: the only training image of class {label!r}. Add a second one, or remove the class."
        if items
        else f"{data.where}: class {label!r} has no real training image. Add two, or remove the class."
        for label, items in train.by_class.items()
        if len(items) < 2
    ]


def only_synthetic(data: DataSet) -> str:
    return f"{data.where}: holds synthetic files only (synth_*), which never count as real. Give the real data."


def cautions(data: DataSet) -> list[str]:
    """What deserves a look, though the work can go on."""
    found = []
    if made := sum(item.synthetic for item in data.items):
        found.append(f"{made} files are synthetic (synth_*). They are kept, but nothing learns or is scored on them.")
    if held := [item.name for item in data.items if item.synthetic and item.split in ("val", "test")]:
        found.append(
            f"{len(held)} synthetic files lie in a held-out split (first: {held[0]}). "
            "Remove them, or your own trainer will be scored on them."
        )
    trained = {item.group for item in data.items if item.split == "train"} - {""}
    if shared := sorted({item.group for item in data.items if item.split in ("val", "test")} & trained):
        found.append(f"{len(shared)} groups both train and are held out, which flatters a score (first: {shared[0]}).")
    if data.annotated and (clean := sum(not item.present for item in data.real().items)) and data.good == CLEAN:
        found.append(f"{clean} images have no labels and are taken as clean. Remove any that are not labelled yet.")
    scarce = [
        label for label, count in data.real("train").counts.items() if 0 < count < FEW_EXAMPLES and label != CLEAN
    ]
    if scarce and data.kind == "images":
        found.append(f"Fewer than {FEW_EXAMPLES} training images in: {', '.join(scarce)}. Expect wide intervals.")
    return found


def giveaways(data: DataSet) -> list[str]:
    """Properties of the files that tell a class without a look at the defect."""
    return _recording_giveaways(data) if data.kind == "signals" else _image_giveaways(data)


def _recording_giveaways(data: DataSet) -> list[str]:
    windows = {label: np.concatenate([i.windows()[..., 0] for i in own]) for label, own in data.by_class.items() if own}
    values = {
        "gain (the level)": {label: own.std(1, np.float64) for label, own in windows.items()},
        "offset": {label: own.mean(1, np.float64) for label, own in windows.items()},
        "sample rate": {
            label: np.round(np.log([i.tape.rate or 1 for i in data.by_class[label]]), 2) for label in windows
        },
    }
    found = []
    for what, seen in values.items():
        ranges = {label: np.quantile(own, (0.05, 0.95), method="nearest") for label, own in seen.items()}
        alone = [
            label
            for label, (low, high) in ranges.items()
            if all(high < other[0] or low > other[1] for name, other in ranges.items() if name != label)
        ]
        if alone and len(ranges) > 1:
            found.append(
                f"The {what} alone gives away: {', '.join(alone)}. Our judge ignores it; make sure yours does."
            )
    return found + window_cautions(data)


def _image_giveaways(data: DataSet) -> list[str]:
    found = []
    for what in ("size", "format", "channels", "bits"):
        seen = {label: {getattr(i.encoding, what) for i in items} for label, items in data.by_class.items() if items}
        users = Counter(value for values in seen.values() for value in values)
        alone = [
            label
            for label, values in seen.items()
            if len(values) == 1 and users[min(values)] == 1 and data.counts[label] > 2
        ]
        if alone and len(seen) > 1:
            found.append(f"The image {what} alone gives away: {', '.join(alone)}. A model may learn that instead.")
    return found
