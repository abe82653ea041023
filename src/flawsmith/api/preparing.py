"""Sorts the user's data into what trains, what validates and what tests."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from flawsmith import __version__
from flawsmith.api.loading import Source, bounded, load, load_beside, training_part
from flawsmith.data.checks import cautions, giveaways, unreadable
from flawsmith.data.dataset import WORKING_SET, DataSet
from flawsmith.data.splits import Split, group_counts, hold_out, overlap, with_groups
from flawsmith.data.windowing import cut_like
from flawsmith.errors import InputError, refuse
from flawsmith.formats.folder import folded
from flawsmith.progress import listener
from flawsmith.seeds import derive_seed
from flawsmith.storage.staging import Stage
from flawsmith.training.device import best_device


@dataclass
class Prepared:
    data: DataSet  # all that was given
    train: DataSet
    val: DataSet | None = None
    test: DataSet | None = None
    set_aside: Split | None = None  # from --val
    warnings: list[str] = field(default_factory=list)


def prepare(
    source: Source,
    test: Source | None,
    good: str | None,
    val_fraction: float | None,
    seed: int,
    window: int | None,
    limit: int = WORKING_SET,
) -> Prepared:
    listener().update("reading", 0)
    data = load(source, good=good)
    train = training_part(data, window, limit)
    if len(data.classes) < 2 and data.task in ("classes", "signals"):
        raise InputError(
            f"{data.where}: holds one class only, so there is nothing for a model to tell apart. "
            "Sort the files into a folder per class, or use `fit` and `generate`."
        )
    prepared = Prepared(data, train, warnings=[*data.warnings, *cautions(data), *giveaways(train)])
    if len(train) < (given := len(data.real("train"))):
        prepared.warnings.append(
            f"Only {len(train):,} of the {given:,} training files were learned from, small classes first. "
            "Beside all of them, synthetic data may gain less than it does here."
        )
    if val_fraction is None:
        prepared.train, val = with_groups(train), data.real("val")
    else:
        if any(item.synthetic or item.split in ("val", "test") for item in data.items):
            raise InputError(
                f"--val: {data.where} already has splits or synthetic files. "
                "Leave --val out, or point at a folder of real training data alone."
            )
        prepared.set_aside = hold_out(with_groups(cut_like(data.real(), train)), val_fraction, seed)
        prepared.train, val = bounded(prepared.set_aside.train, limit), prepared.set_aside.held
    prepared.val = _held_out(prepared, bounded(val, limit))
    prepared.test = _held_out(prepared, bounded(data.real("test") if test is None else _test_set(test, data), limit))
    parts = group_counts(prepared.train)
    scorable = any(parts[label] > 1 for label in prepared.train.defects)
    if not (prepared.val or prepared.test) and data.kind == "images" and scorable:
        prepared.warnings += [
            f"All of {label!r} shows one part, so that class always trains and is not scored."
            for label, count in parts.items()
            if count == 1
        ]
    for warning in prepared.warnings:
        listener().note(warning)
    return prepared


def checkpoint_folder(stage: Stage, train: DataSet, *choices: object) -> Path:
    """A folder that only the same work on the same files will find again."""
    layout = train.layout
    labels = [*layout.shared_files(), *(table.name for table in layout.metadata)]
    labels += [name for item in train.items for name in layout.companions(item)]
    contents = [*(item.content for item in train.items), *(layout.folder.root / name for name in labels)]
    stamps = [
        *((item.name, item.label, item.group) for item in train.items),
        *(own.stat().st_mtime_ns if isinstance(own, Path) else own for own in contents),
    ]
    return stage.kept / f"{derive_seed(__version__, best_device().type, stamps, choices):x}"


def _test_set(source: Source, data: DataSet) -> DataSet:
    test = load_beside(source, data)
    test = test.real("test") if test.real("test").items else test.real()
    if (test.kind, test.annotated) != (data.kind, data.annotated) or not test.defects:
        raise InputError(f"{test.where}: holds no real defects labelled like {data.where}. Give --test the same kind.")
    # The names inside annotations must agree exactly. Folders may differ in case, and in their word for clean.
    usual = {} if data.annotated else {folded(label): label for label in data.classes}
    spelled = {label: usual.get(folded(label), label) for label in test.classes}
    if test.good and data.good:
        spelled[test.good] = data.good
    if strangers := [label for label, count in test.counts.items() if count and spelled[label] not in data.classes]:
        raise InputError(
            f"{test.where}: class {strangers[0]!r} is not in {data.where}, which has {', '.join(data.classes)}. "
            "Rename it, or remove it."
        )
    items = tuple(replace(item, label=spelled[item.label]) for item in test.items)
    return replace(test, items=items, classes=data.classes, good=data.good)


def _held_out(prepared: Prepared, held: DataSet) -> DataSet | None:
    """The part of `held` that shares nothing with the training data."""
    if not held.defects:
        if held.items:
            prepared.warnings.append(f"The {held.items[0].split} split shows no defect, so it cannot give the score.")
        return None
    held = cut_like(held, prepared.train)
    refuse(unreadable(held.items))
    if twins := overlap(prepared.train, held):
        example = f"{twins[0][1].where} and {twins[0][0].where}"
        leaked = {twin for _, twin in twins}
        if leaked.issuperset(item for item in held.items if item.label != held.good):
            raise InputError(f"{held.where}: all of it overlaps the training data ({example}). Hold out other parts.")
        prepared.warnings.append(
            f"{len(twins)} held-out files overlap the training data, and are left out of the score (first: {example})."
        )
        held = held.having(item for item in held.items if item not in leaked)
    return with_groups(held)
