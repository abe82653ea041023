"""Which real data chooses the recipe, and which scores it. No item does both."""

from dataclasses import dataclass, replace

from flawsmith.data.dataset import DataSet
from flawsmith.data.splits import BY_RECORDING, Split, cross_validation, fallbacks, unit_counts
from flawsmith.errors import InputError

FOLDS = 3
# With this many groups in each class one held-out third is enough, and the time goes into the generator.
PLENTY_OF_GROUPS = 90
GROUPS_TO_CHOOSE_AND_SCORE = 4


@dataclass(frozen=True)
class Protocol:
    train: DataSet
    scoring: list[Split]
    choosing: list[Split]
    text: str
    shares_parts: bool = False  # whether other views of a scored part were trained on

    @property
    def scores_what_ships(self) -> bool:
        return self.scoring[0].train is self.train


def plan_protocol(train: DataSet, val: DataSet | None, test: DataSet | None, chooses: bool, seed: int) -> Protocol:
    fewest = min((count for count in unit_counts(train).values() if count > 1), default=0)
    if held := test or val:
        choosing = [Split(train, val)] if test and val else halves(train, seed)
        name = "test" if test else "validation"
        text = f"{len(held)} real {name} files that no model saw in training"
        return Protocol(train, [Split(train, held)], choosing if chooses else [], text)
    if max(unit_counts(train)[label] for label in train.defects) < 2:
        return _by_image(train, seed)
    if chooses and fewest >= GROUPS_TO_CHOOSE_AND_SCORE:
        folds = cross_validation(train, GROUPS_TO_CHOOSE_AND_SCORE, seed)
        text = "two held-out quarters of the real parts, after the other two had chosen the method" + _basis(train)
        return Protocol(train, folds[:2], folds[2:], text)
    folds = cross_validation(train, min(FOLDS, max(unit_counts(train).values())), seed)
    if fewest >= PLENTY_OF_GROUPS:
        return Protocol(train, folds[:1], [], "a held-out third of the real parts" + _basis(train))
    return Protocol(train, folds, [], f"the real parts, by {len(folds)}-fold cross-validation{_basis(train)}")


def _by_image(train: DataSet, seed: int) -> Protocol:
    """Where each defect shows on a single part, its images can only stand in for parts."""
    apart = train.having(item if item.label == train.good else replace(item, group=item.name) for item in train.items)
    if not (folds := halves(apart, seed)):
        raise InputError(
            f"{train.where}: every defect class has a single example, so none can be held out to measure on. "
            "Add a second part, or give --test."
        )
    return Protocol(train, folds, [], "other images of the same defective parts, which flatters every score", True)


def halves(train: DataSet, seed: int) -> list[Split]:
    """Two folds to choose on, or none where no defect can be held out."""
    return [fold for fold in cross_validation(train, 2, seed) if fold.held.defects]


def _basis(train: DataSet) -> str:
    """For recordings, how each class was split."""
    if train.kind != "signals":
        return ""
    stated = {label: any(item.group != item.name for item in items) for label, items in train.by_class.items()}
    ways = {label: "by group" if own else BY_RECORDING for label, own in stated.items()} | fallbacks(train)
    parts = (
        f"{way} for {', '.join(label for label in ways if ways[label] == way)}" for way in dict.fromkeys(ways.values())
    )
    return ", split " + "; ".join(parts)
