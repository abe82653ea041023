"""Splits that keep each physical part on one side."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.duplicates import duplicate_pairs
from flawsmith.data.windowing import time_block
from flawsmith.errors import InputError
from flawsmith.seeds import random_stream

# Pairs are compared all at once, so the search for duplicates stops at this many images.
MAX_COMPARED = 6000
BY_RECORDING, BY_TIME = "by recording", "by blocks of time with a gap"


@dataclass(frozen=True)
class Split:
    train: DataSet
    held: DataSet


def with_groups(data: DataSet) -> DataSet:
    """Give every item a group. Without one in metadata.csv, near-duplicates share one and the rest stand alone."""
    groups = {item: item.group or item.name for item in data.items}
    linked = DisjointSet(groups.values())
    if not all(item.group for item in data.items):
        compared = data.at_most(MAX_COMPARED // len(data.classes)).items
        for first, second in duplicate_pairs(compared):
            if not (compared[first].group and compared[second].group):
                linked.merge(groups[compared[first]], groups[compared[second]])
    return data.having(replace(item, group=linked[group]) for item, group in groups.items())


def group_counts(data: DataSet) -> dict[str, int]:
    return {label: len({item.group for item in items}) for label, items in data.by_class.items() if items}


def cross_validation(data: DataSet, folds: int, seed: int) -> list[Split]:
    """Every group is held out once. A class with one group is split by `fallbacks`, or else always trains."""
    ways = fallbacks(data)
    blocked = [item for item in data.items if ways.get(item.label) == BY_TIME]
    whole = (item for item in data.items if item not in blocked)
    data = data.having(replace(item, group=item.name) if item.label in ways else item for item in whole)
    fold_of, splits = _deal_groups(data, [1 / folds] * folds, seed), []
    for fold in range(folds):
        split = _split(data, {group for group, own in fold_of.items() if own == fold})
        train, held = list(split.train.items), list(split.held.items)
        for rest, block in (time_block(item, fold, folds) for item in blocked):
            train, held = train + rest, held + block
        splits.append(Split(data.having(train), data.having(held)))
    return [split for split in splits if split.held.items]


def fallbacks(data: DataSet) -> dict[str, str]:
    """How each class of recordings that has a single group is split instead."""
    alone = [label for label, count in group_counts(data).items() if count == 1 and data.kind == "signals"]
    return {label: BY_RECORDING if data.counts[label] > 1 else BY_TIME for label in alone}


def unit_counts(data: DataSet) -> dict[str, int]:
    """Into how many pieces cross-validation can split each class."""
    finer = {BY_RECORDING: data.counts, BY_TIME: {label: count // 2 for label, count in data.amounts.items()}}
    return group_counts(data) | {label: finer[way][label] for label, way in fallbacks(data).items()}


def hold_out(data: DataSet, fraction: float, seed: int) -> Split:
    """About `fraction` of each class, with at least one group on either side."""
    if not 0 < fraction < 1:
        raise InputError(f"--val {fraction}: not a fraction. Give a number between 0 and 1, such as 0.2.")
    for label, count in group_counts(data).items():
        if count < 2:
            raise InputError(
                f"{data.where}: all of {label!r} shows one part, so --val cannot set any aside. "
                "Add another part, or leave --val out."
            )
    fold_of = _deal_groups(data, [1 - fraction, fraction], seed)
    return _split(data, {group for group, fold in fold_of.items() if fold == 1})


def overlap(train: DataSet, held: DataSet) -> list[tuple[Item, Item]]:
    """(training item, held item) for each held item that shares a stated group or their content with a training one."""
    by_group = {item.group: item for item in train.items if item.group and item.group != item.name}
    twins = {item: by_group[item.group] for item in held.items if item.group in by_group}
    known, unseen = (side.at_most(MAX_COMPARED // 2 // len(side.classes)).items for side in (train, held))
    both = (*known, *unseen)
    for ours, theirs in (
        (both[early], both[late]) for early, late in duplicate_pairs(both) if early < len(known) <= late
    ):
        # Where the user says that two pictures show different parts, looking alike does not overrule that.
        told_apart = train.kind == "images" and theirs.group and ours.group != ours.name
        if not told_apart or ours.read_bytes() == theirs.read_bytes():
            twins[theirs] = ours
    return [(twin, item) for item, twin in twins.items()]


def _split(data: DataSet, held: set[str]) -> Split:
    return Split(*(data.having(item for item in data.items if (item.group in held) == side) for side in (False, True)))


def _deal_groups(data: DataSet, shares: Sequence[float], seed: int) -> dict[str, int]:
    """Deal groups to folds, rarest class first, each to the fold that is furthest behind in that class."""
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for item in data.items:
        labels[item.group].update(item.labels)
    counts = group_counts(data)
    rarest = {group: min(own, key=lambda label: (counts[label], label)) for group, own in labels.items()}
    shuffled = [str(group) for group in random_stream(seed, "split").permutation(sorted(labels))]
    dealt = {label: np.zeros(len(shares)) for label in counts}
    fold_of = {}
    for group in sorted(shuffled, key=lambda group: counts[rarest[group]]):
        if counts[rarest[group]] > 1:
            fold_of[group] = int(np.argmin(dealt[rarest[group]] / shares))
            for label, count in labels[group].items():
                dealt[label][fold_of[group]] += count
    return fold_of
