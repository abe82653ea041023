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

    def run(self, arm: str, split: Split, added: Sequence[Item], seed: int, budget: Budget) -> None: ...

    def comparison(self, arm: str) -> Comparison:
        """Against real data only, over the trials that this arm has had."""


class JudgeScorer:
    def __init__(self, workshop: Workshop) -> None:
        self.judging = workshop.judging
        self.found: dict[str, dict[int, list[Evidence]]] = {}  # by arm and seed
        self.waiting: list[tuple[str, Trial]] = []  # to run side by side

    def run(self, arm: str, split: Split, added: Sequence[Item], seed: int, budget: Budget) -> None:
        self.waiting.append((arm, Trial(split.train, added, split.held, seed, budget)))
        if not self.judging.schedule:  # the first trial sets the steps by the clock
            self._catch_up()

    def comparison(self, arm: str) -> Comparison:
        self._catch_up()
        own = self.found[arm]
        real = [Evidence.joined(self.found[REAL_ONLY][seed][: len(parts)]) for seed, parts in own.items()]
        return compare_arms(real, [Evidence.joined(parts) for parts in own.values()])

    def _catch_up(self) -> None:
        waiting, self.waiting = self.waiting, []
        for (arm, trial), judged in zip(waiting, self.judging.run([trial for _, trial in waiting]), strict=True):
            self.found.setdefault(arm, {}).setdefault(trial.seed, []).append(judged.evidence)


def search(
    splits: Sequence[Split], mixes: dict[str, Mix], workshop: Workshop, scorer: Scorer, budget: Budget
) -> tuple[Mix, dict[str, Comparison]]:
    """The mix that is likeliest to help, which may be empty, and what was measured of each candidate."""
    alive, pace, prior = list(mixes), 0.0, prior_for(splits[0].train)
    made: dict[tuple[str, int], list[Item]] = {}
    trials: dict[str, Comparison] = {}

    def try_once(arm: str, fold: int, seed: int, own: Budget) -> None:
        if arm != REAL_ONLY and (arm, fold) not in made:
            made[arm, fold] = workshop.synthesise(mixes[arm], splits[fold].train, own, trial=True).items
        judging = budget.lasting(f"fold {fold + 1}/{arm}/seed {seed + 1}", 0.7 * each)
        scorer.run(arm, splits[fold], made.get((arm, fold), []), seed, judging)

    for seed, folds in _rounds(len(splits)):
        runs, began = (1 + len(alive)) * len(folds), workshop.judging.clock()
        if trials and pace * runs > budget.seconds_left:
            break
        each = (1 if trials else FIRST_ROUND_SHARE) * budget.seconds_left / runs
        try:
            for fold, arm in itertools.product(folds, (REAL_ONLY, *alive)):
                try_once(arm, fold, seed, budget.lasting(f"fold {fold + 1}/{arm}", each))
                if workshop.judging.hurried:
                    # A model that has barely begun to learn says nothing about its data.
                    workshop.judging.schedule = []
                    return next(iter(mixes.values())), {}
        except OutOfTimeError:
            if not trials:
                raise
            break
        trials |= {arm: scorer.comparison(arm) for arm in alive}
        pace = (workshop.judging.clock() - began) / runs
        alive = [arm for arm in ranked(trials, prior) if arm in alive][: max(FINALISTS, math.ceil(len(alive) / 2))]
    workshop.judging.schedule = []  # trials are short, and must not hold back the measurement
    return best_mix(mixes, trials, prior, workshop.judge.guards, by_class=splits[0].train.annotated), trials


def _rounds(folds: int) -> Iterator[tuple[int, range]]:
    """A seed and its folds: the first fold alone, then the others, and then all of them under further seeds."""
    yield 0, range(1)
    if folds > 1:
        yield 0, range(1, folds)
    yield from ((seed, range(folds)) for seed in range(1, MOST_SEEDS))
