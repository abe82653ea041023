"""`auto`: tries the candidate methods against adding nothing."""

from collections.abc import Sequence

from flawsmith.data.splits import Split
from flawsmith.metrics.gain import Comparison, Gain
from flawsmith.selection.trial import Workshop
from flawsmith.selection.verdict import harms
from flawsmith.training.budget import Budget

# The first of each is the default.
CANDIDATES = {
    "classes": ("classic", "projected-gan"),
    "masks": ("transplant", "classic"),
    "boxes": ("transplant", "classic"),
    "signals": ("transfer", "surrogate", "recut"),
}
# Before any evidence, we expect this gain of the default, none of the others, and this much doubt about both.
DEFAULT_PRIOR, PRIOR_SPREAD = 0.02, 0.03


def choose(splits: Sequence[Split], workshop: Workshop, budget: Budget) -> tuple[str | None, dict[str, Comparison]]:
    """The method that is likeliest to help, or None, and what was measured of each."""
    names = CANDIDATES[splits[0].train.task]
    measurement = workshop.measure(splits, names, budget, most_seeds=1 if splits[0].train.annotated else 2)
    workshop.judge_schedule = []  # trials are short, and must not hold back the measurement
    trials = {name: measurement.gain(name) for name in names}
    hopes = {
        name: expected_gain(trial.overall, DEFAULT_PRIOR if name == names[0] else 0.0)
        for name, trial in trials.items()
        if not harms(trial, workshop.judge.guards)
    }
    best = max(hopes, key=hopes.__getitem__, default=None)
    return (best if best and hopes[best] > 0 else None), trials


def expected_gain(measured: Gain, prior: float) -> float:
    """The posterior mean: a noisy measurement moves us only a little from the prior."""
    error = (measured.high - measured.low) / 4
    trust = PRIOR_SPREAD**2 / (PRIOR_SPREAD**2 + error**2)
    return prior + trust * (measured.mean - prior)
