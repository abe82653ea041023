"""Trains the judges of a run: all for the same steps, side by side, and none twice if the run is resumed."""

import json
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import torch

from flawsmith import team
from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.parcels import Parcels
from flawsmith.judges.base import Judge, Settings
from flawsmith.metrics.evidence import Evidence
from flawsmith.parallel import cores
from flawsmith.seeds import derive_seed
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device, seeded
from flawsmith.training.lanes import side_by_side
from flawsmith.training.loop import Curves

FINGERPRINTED = 16  # samples; any other mix or seed changes most of them


@dataclass(frozen=True)
class Trial:
    real: DataSet
    added: Sequence[Item]
    held: DataSet
    seed: int
    budget: Budget

    @property
    def items(self) -> list[Item]:
        return [*self.real.items, *self.added, *self.held.items]


@dataclass
class Judged:
    judge: Judge
    curves: Curves
    evidence: Evidence
    skipped: float  # seconds of training that came from a checkpoint


@dataclass
class Judging:
    kind: type[Judge]
    seed: int
    teamwork: bool = False  # whether every member of the team trains judges whose scores are to be compared
    schedule: list[int] = field(default_factory=list)  # the first training sets the steps for all
    skipped: float = 0.0
    _settings: dict[tuple[Item, ...], Settings] = field(default_factory=dict)

    @property
    def hurried(self) -> bool:
        """Whether the judge gets too few steps to be trusted."""
        return bool(self.schedule) and self.schedule[-1] < self.kind.full_steps / 4

    def least(self, own: list[int]) -> list[int]:
        return min(team.gathered(own)) if self.teamwork else own

    def train(self, real: DataSet, added: Sequence[Item], seed: int, budget: Budget) -> tuple[Judge, Curves]:
        if self.schedule:
            budget = replace(budget, ledger={budget.stage: self.schedule})
        if budget.checkpoints:
            samples = [zlib.crc32(item.read_bytes()) for item in added[:: len(added) // FINGERPRINTED + 1]]
            work = [item.name for item in real.items], len(added), samples, seed, self.schedule
            budget = replace(budget, checkpoints=budget.checkpoints / f"{derive_seed(work):x}")
        with seeded(derive_seed(self.seed, "judge", seed), best_device()):
            judge = self.kind(self._settings_for(real))
            curves = judge.fit(real.having([*real.items, *added]), budget)
        self.schedule = self.schedule or self.least(budget.ledger[budget.stage])
        if self.schedule != budget.ledger[budget.stage]:  # another member of the team had time for fewer steps
            return self.train(real, added, seed, budget)
        return judge, curves

    def run(self, trials: Sequence[Trial]) -> list[Judged]:
        began, found = time.monotonic(), []
        for trial in trials:
            self.kind.prepare(trial.items, self._settings_for(trial.real))
        if trials and not self.schedule:
            # What all the trainings share is not taken out of the one that sets their steps.
            first, *trials = trials
            deadline = first.budget.deadline + time.monotonic() - began
            found.append(self._judged(replace(first, budget=replace(first.budget, deadline=deadline))))
        parcels = Parcels(dict.fromkeys(item for trial in trials for item in trial.items))
        jobs = [partial(self._judged, trial) for trial in trials]
        found += side_by_side(jobs, parcels) if self.kind.forks else [job() for job in jobs]
        self.skipped += sum(judged.skipped for judged in found)
        return found

    def clock(self) -> float:
        """It also counts the trainings that a resumed run skipped, so that what they cost can be planned with."""
        return time.monotonic() + self.skipped

    def _judged(self, trial: Trial) -> Judged:
        began = time.monotonic()
        judge, curves = self.train(trial.real, trial.added, trial.seed, trial.budget)
        # Side by side, a training had one thread, and took its share of the time of all.
        skipped = max(0.0, trial.budget.spent.get(trial.budget.stage, 0) - (time.monotonic() - began))
        return Judged(judge, curves, judge.examine(trial.held), skipped * torch.get_num_threads() / cores())

    def _settings_for(self, real: DataSet) -> Settings:
        if real.items not in self._settings:
            self._settings[real.items] = json.loads(json.dumps(self.kind.resolve(real)))
        return self._settings[real.items]
