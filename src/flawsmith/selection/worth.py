"""What a gain is worth in real examples, read off a learning curve."""

from collections.abc import Sequence
from typing import Any

from flawsmith.data.dataset import DataSet
from flawsmith.data.splits import Split, cross_validation, unit_counts
from flawsmith.metrics.evidence import Evidence
from flawsmith.metrics.gain import Gain, compare_arms
from flawsmith.selection.judging import Trial
from flawsmith.selection.trial import REAL_ONLY, Measurement, Workshop
from flawsmith.training.budget import Budget

SEEDS = 2  # one for each half
# The curve is known from half the data to all of it, and is not drawn further than this many doublings.
FURTHEST = 2


def worth_in_real_examples(
    gain: Gain, splits: Sequence[Split], measurement: Measurement, workshop: Workshop, budget: Budget
) -> dict[str, Any] | None:
    """None unless both the gain and the curve's slope are sure, and there is time to measure the slope."""
    affordable = budget.seconds_left > 1.2 * SEEDS * len(splits) * measurement.seconds_a_judge
    halves = [_halves(split.train) for split in splits]
    if gain.low <= 0 or not all(halves) or not budget.ledger.setdefault(budget.stage, [int(affordable)])[0]:
        return None

    trials = [
        Trial(half, [], split.held, seed, budget.part(f"fold {fold + 1}/seed {seed + 1}"))
        for fold, split in enumerate(splits)
        for seed, half in enumerate(halves[fold])
    ]
    found = [judged.evidence for judged in workshop.judging.run(trials)]
    halved = [Evidence.joined(found[seed::SEEDS]) for seed in range(SEEDS)]
    doubling = compare_arms(halved, measurement.evidence[REAL_ONLY][:SEEDS]).overall
    if doubling.low <= 0:
        return None
    doublings = gain.mean / doubling.mean
    return {"with_half": doubling.real, "factor": 2 ** min(doublings, FURTHEST), "at_least": doublings > FURTHEST}


def _halves(train: DataSet) -> list[DataSet]:
    """Either half of the parts of each defect class, if they can be halved. Clean parts are not scarce, so all stay."""
    clean = [item for item in train.items if item.label == train.good]
    folds = cross_validation(train.having(item for item in train.items if item.label != train.good), SEEDS, 0)
    halvable = len(folds) == SEEDS and min(unit_counts(train).values()) >= 2
    return [train.having([*fold.train.items, *clean]) for fold in folds] if halvable else []
