"""Every choice of a run, so that it can be repeated."""

from dataclasses import dataclass, field

from flawsmith.data.dataset import WORKING_SET, DataSet
from flawsmith.generators.mixes import Mix, counts_of

SYNTHETIC_PER_REAL, FEWEST, MOST = 4, 40, 400


@dataclass
class Recipe:
    method: str  # as the user asked, so it may be "auto"
    seed: int = 0
    preset: str = "quick"
    per_class: int | None = None
    val: float | None = None
    good: str | None = None
    window: int | None = None
    judge: str | None = None
    working_set: int = WORKING_SET  # files to train on, and again to score
    chosen: str | None = None  # the method, or the methods of `mix`; None while undecided, or for nothing
    mix: Mix = field(default_factory=dict)  # what `auto` settled on
    by_command: bool = False  # the command itself is not kept, so that a recipe can run no program
    decided: bool = False
    ledger: dict[str, list[int]] = field(default_factory=dict)  # all that was decided by the clock

    def counts(self, train: DataSet, mix: Mix | None = None, with_clean: bool = False) -> dict[str, int]:
        """How many synthetic items each class gets."""
        if mix:
            counts = counts_of(mix, train)
            if not self.per_class:
                return counts
            # The clean class keeps its proportion to the others.
            factor = self.per_class / max((counts[label] for label in counts if label != train.good), default=1)
            return {label: round(factor * n) if label == train.good else self.per_class for label, n in counts.items()}
        real = train.amounts
        if train.kind == "signals" and not self.per_class:
            # Until the classes are even.
            return {label: min(MOST, max(FEWEST, max(real.values()) - real[label])) for label in train.defects}
        classes = [label for label in real if real[label]] if with_clean else train.defects
        return {label: self.per_class or min(MOST, max(FEWEST, SYNTHETIC_PER_REAL * real[label])) for label in classes}
