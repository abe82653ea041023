"""`auto`'s search: every candidate gets a cheap trial, and the promising ones get more."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Protocol

from flawsmith.data.dataset import Item
from flawsmith.data.splits import Split
from flawsmith.errors import InputError
from flawsmith.generators.mixes import Mix
from flawsmith.metrics.evidence import Evidence
from flawsmith.metrics.gain import Comparison, compare_arms
from flawsmith.selection.belief import best_mix, prior_for, ranked
from flawsmith.selection.judging import Trial
from flawsmith.selection.trial import REAL_ONLY, Workshop
from flawsmith.training.budget import Budget

MOST_SEEDS, FINALISTS = 4, 2
FIRST_ROUND_SHARE = 0.55


class OutOfTimeError(InputError):
    """A trial was stopped. The search then rests on the rounds that were finished, if there are any."""


class Scorer(Protocol):
    """Trains a model for each trial, and remembers how it did."""

    def run(self, trials: Sequence[tuple[str, Trial]]) -> None:
        """Each comes with the name of its arm."""

    def comparison(self, arm: str) -> Comparison:
        """Against real data only, over the trials that this arm has had."""


class JudgeScorer:
    def __init__(self, workshop: Workshop) -> None:
        self.judging = workshop.judging
        self.found: dict[str, dict[int, list[Evidence]]] = {}  # by arm and seed

    def run(self, trials: Sequence[tuple[str, Trial]]) -> None:
        for (arm, trial), judged in zip(trials, self.judging.run([trial for _, trial in trials]), strict=True):
            self.found.setdefault(arm, {}).setdefault(trial.seed, []).append(judged.evidence)

    def comparison(self, arm: str) -> Comparison:
        own = self.found[arm]
        real = [Evidence.joined(self.found[REAL_ONLY][seed][: len(parts)]) for seed, parts in own.items()]
        return compare_arms(real, [Evidence.joined(parts) for parts in own.values()])


def search(
    splits: Sequence[Split], mixes: dict[str, Mix], workshop: Workshop, scorer: Scorer, budget: Budget
) -> tuple[Mix, dict[str, Comparison]]:
    """The mix that is likeliest to help, which may be empty, and what was measured of each candidate."""
    alive, pace, prior = list(mixes), 0.0, prior_for(splits[0].train)
    made: dict[tuple[str, int], list[Item]] = {}
    trials: dict[str, Comparison] = {}

    def trial_of(arm: str, fold: int, seed: int) -> Trial:
        split, stage = splits[fold], f"fold {fold + 1}/{arm}"
        if arm != REAL_ONLY and (arm, fold) not in made:
            made[arm, fold] = workshop.synthesise(mixes[arm], split.train, budget.lasting(stage, each), True).items
        judging = budget.lasting(f"{stage}/seed {seed + 1}", 0.7 * each)
        return Trial(split.train, made.get((arm, fold), []), split.held, seed, judging)

    for seed, folds in _rounds(len(splits)):
        runs, began = list(itertools.product(folds, (REAL_ONLY, *alive))), workshop.judging.clock()
        if trials and pace * len(runs) > budget.seconds_left:
            break
        each = (1 if trials else FIRST_ROUND_SHARE) * budget.seconds_left / len(runs)
        try:
            # The very first trial sets the steps of all, and shows whether the rest are worth their samples.
            for batch in [runs] if trials else [runs[:1], runs[1:]]:
                scorer.run([(arm, trial_of(arm, fold, seed)) for fold, arm in batch])
                if workshop.judging.hurried:
                    # A model that has barely begun to learn says nothing about its data.
                    workshop.judging.schedule = []
                    return next(iter(mixes.values())), {}
        except OutOfTimeError:
            if not trials:
                raise
            break
        if not (alive := [arm for arm in alive if made[arm, 0]]):  # one that made nothing would win by its prior
            break
        trials |= {arm: scorer.comparison(arm) for arm in alive}
        pace = (workshop.judging.clock() - began) / len(runs)
        alive = [arm for arm in ranked(trials, prior) if arm in alive][: max(FINALISTS, math.ceil(len(alive) / 2))]
    workshop.judging.schedule = []  # trials are short, and must not hold back the measurement
    data = splits[0].train
    return best_mix(mixes, trials, prior, workshop.judge.guards, data.annotated, data.good), trials


def _rounds(folds: int) -> Iterator[tuple[int, range]]:
    """A seed and its folds: the first fold alone, then the others, and then all of them under further seeds."""
    yield 0, range(1)
    if folds > 1:
        yield 0, range(1, folds)
    yield from ((seed, range(folds)) for seed in range(1, MOST_SEEDS))
