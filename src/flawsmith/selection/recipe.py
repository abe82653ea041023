"""Every choice of a run, so that it can be repeated."""

from dataclasses import dataclass, field

from flawsmith.data.dataset import DataSet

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
    chosen: str | None = None  # the method that `auto` settled on; None while undecided, or for nothing
    decided: bool = False
    ledger: dict[str, list[int]] = field(default_factory=dict)  # all that was decided by the clock

    def counts(self, train: DataSet) -> dict[str, int]:
        """How many synthetic items each defect class gets."""
        real = train.amounts
        if train.kind == "signals" and not self.per_class:
            # Until the classes are even.
            return {label: min(MOST, max(FEWEST, max(real.values()) - real[label])) for label in train.defects}
        return {
            label: self.per_class or min(MOST, max(FEWEST, SYNTHETIC_PER_REAL * real[label])) for label in train.defects
        }
