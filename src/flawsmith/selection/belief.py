"""Weighs noisy trials against what works across data sets."""

from collections.abc import Sequence

from flawsmith.data.dataset import DataSet
from flawsmith.generators.mixes import Mix
from flawsmith.metrics.gain import Comparison, Gain
from flawsmith.selection.verdict import harms

# Before any trial, we expect this gain of the default, this much less of the others, and have this much doubt.
USUAL_GAIN, DEFAULT_LEAD, PRIOR_SPREAD = 0.03, 0.025, 0.025
# With masks or boxes of several classes no default has gained reliably, so it takes little evidence to add nothing.
SLIGHT_GAIN = 0.005
CLASS_SPREAD = 0.04  # how far one class's gain is expected to lie from the mean over classes


def posterior(measured: Gain, prior: float, spread: float) -> float:
    """The gain to expect: the wider the measurement's interval, the less it moves us from the prior."""
    level = max(1.0, abs(measured.real))  # a user's score may be in per cent
    error = (measured.high - measured.low) / 4 / level
    return prior + spread**2 / (spread**2 + error**2) * (measured.mean / level - prior)


def usual_gain(data: DataSet) -> float:
    return SLIGHT_GAIN if data.annotated and len(data.defects) > 1 else USUAL_GAIN


def hopes(trials: dict[str, Comparison], prior: float) -> dict[str, float]:
    """The first of `trials` is the default."""
    return {
        name: posterior(trial.overall, prior - DEFAULT_LEAD * bool(place), PRIOR_SPREAD)
        for place, (name, trial) in enumerate(trials.items())
    }


def ranked(trials: dict[str, Comparison], prior: float) -> list[str]:
    return sorted(trials, key=hopes(trials, prior).__getitem__, reverse=True)


def best_mix(
    mixes: dict[str, Mix], trials: dict[str, Comparison], prior: float, guards: Sequence[str], by_class: bool
) -> Mix:
    """With `by_class`, each class may take its part of another candidate, or nothing.

    That suits masks and boxes. In a classifier, one class's gain is often just another's loss.
    """
    expected = {name: hope for name, hope in hopes(trials, prior).items() if not harms(trials[name], guards)}
    best = max(expected, key=expected.__getitem__, default=None)
    mix = dict(mixes[best]) if best and expected[best] > 0 else {}
    for label in trials[best].classes if best and by_class and len(trials[best].classes) > 1 else ():
        own = {
            name: posterior(trials[name].classes[label], hope, CLASS_SPREAD)
            for name, hope in expected.items()
            if label in trials[name].classes
        }
        name = max(own, key=own.__getitem__)
        mix[label] = mixes[name].get(label, []) if own[name] > 0 else []
    return {label: portions for label, portions in mix.items() if portions}
