"""Weighs noisy trials against what works across data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

from flawsmith.data.dataset import DataSet
from flawsmith.generators.mixes import Mix
from flawsmith.metrics.gain import Comparison, Gain
from flawsmith.painting.sizes import lacks_large_defects
from flawsmith.selection.verdict import harms

CLASS_SPREAD = 0.03  # how far one class's gain is expected to lie from the mean over classes
CLASS_MARGIN = 0.01  # among many classes and candidates, some look slightly helpful by chance


@dataclass(frozen=True)
class Prior:
    """The gain that we expect before any trial, of the default and of each other candidate, and our doubt."""

    default: float
    others: float
    spread: float


def prior_for(data: DataSet) -> Prior:
    if not data.annotated:
        return Prior(0.03, 0.005, 0.025)
    # Regrowing has gained much. Nothing else has gained reliably, so little evidence is needed to add nothing.
    if lacks_large_defects(data):
        return Prior(0.1, 0.0, 0.06)
    return Prior(0.02 if len(data.defects) == 1 else 0.005, -0.02, 0.03)


def posterior(measured: Gain, prior: float, spread: float) -> float:
    """The gain to expect: the noisier the measurement, the less it moves us from the prior."""
    level = max(1.0, abs(measured.real))  # a user's score may be in per cent
    return prior + spread**2 / (spread**2 + (measured.error / level) ** 2) * (measured.mean / level - prior)


def hopes(trials: dict[str, Comparison], prior: Prior) -> dict[str, float]:
    """The first of `trials` is the default."""
    return {
        name: posterior(trial.overall, prior.others if place else prior.default, prior.spread)
        for place, (name, trial) in enumerate(trials.items())
    }


def ranked(trials: dict[str, Comparison], prior: Prior) -> list[str]:
    return sorted(trials, key=hopes(trials, prior).__getitem__, reverse=True)


def best_mix(
    mixes: dict[str, Mix],
    trials: dict[str, Comparison],
    prior: Prior,
    guards: Sequence[str],
    by_class: bool,
    good: str | None = None,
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
        mix[label] = mixes[name].get(label, []) if own[name] > CLASS_MARGIN else []
        if good and mix[label] and good in mixes[name]:  # or only defective images would show that method's changes
            mix[good] = mixes[name][good]
    return {label: portions for label, portions in mix.items() if portions}
