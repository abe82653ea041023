"""Fits generators and judges on splits, within a budget."""

import itertools
import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.splits import Split
from flawsmith.generators.model import Model, fit_model
from flawsmith.generators.registry import find_method
from flawsmith.judges.base import Judge, Settings
from flawsmith.metrics.evidence import Evidence
from flawsmith.metrics.gain import Comparison, compare_arms
from flawsmith.seeds import derive_seed
from flawsmith.selection.recipe import Recipe
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device, seeded
from flawsmith.training.loop import Curves

REAL_ONLY = "real only"
FEWEST_SEEDS, MOST_SEEDS = 2, 5
FIT_SHARE = 0.9  # of a generator's time; the rest is for sampling
# Relative claims on the time of one split.
LEARNING_WEIGHT, COPYING_WEIGHT, JUDGING_WEIGHT = 4.0, 0.4, 1.0


@dataclass
class Synthesis:
    model: Model
    items: list[Item]


@dataclass
class Measurement:
    """Evidence by arm and seed over all splits, and what the last split made."""

    evidence: dict[str, list[Evidence]]
    syntheses: dict[str, Synthesis]
    judges: dict[str, Judge]
    curves: dict[str, Curves]
    steps: int

    def gain(self, arm: str) -> Comparison:
        return compare_arms(self.evidence[REAL_ONLY], self.evidence[arm])


@dataclass
class Workshop:
    """What all the trials of a run share."""

    recipe: Recipe
    judge: type[Judge]
    scratch: Path
    judge_schedule: list[int] = field(default_factory=list)  # the first training sets the steps for all

    def weight(self, names: Sequence[str], task: str) -> float:
        learning = (find_method(name, task).load().learns for name in names)
        return sum(LEARNING_WEIGHT if learns else COPYING_WEIGHT for learns in learning)

    def split_weight(self, names: Sequence[str], task: str) -> float:
        return self.weight(names, task) + JUDGING_WEIGHT * (1 + len(names))

    def synthesise(self, name: str, train: DataSet, budget: Budget) -> Synthesis:
        """Fit and sample. The default count shrinks if time runs out; one that the user asked for does not."""
        recipe = self.recipe
        model = fit_model(name, train, budget.part("fit", FIT_SHARE), recipe.seed, recipe.preset)
        folder, stage = Path(tempfile.mkdtemp(dir=self.scratch)), f"{budget.stage}/rounds"
        replay = budget.ledger.get(stage)
        items: list[Item] = []
        for done, samples in enumerate(model.rounds(recipe.counts(train), recipe.seed), 1):
            for sample in samples:
                (path := folder / str(len(items))).write_bytes(sample.read_bytes())
                items.append(replace(sample, content=path))
            budget.ledger[stage] = [done]
            if [done] == replay or not (replay or recipe.per_class or budget.seconds_left):
                break
        return Synthesis(model, items)

    def train_judge(self, real: DataSet, added: Sequence[Item], seed: int, budget: Budget) -> tuple[Judge, Curves]:
        if self.judge_schedule:
            budget.ledger[budget.stage] = self.judge_schedule
        settings: Settings = json.loads(json.dumps(self.judge.resolve(real)))
        with seeded(derive_seed(self.recipe.seed, "judge", seed), best_device()):
            judge = self.judge(settings)
            curves = judge.fit(real.having([*real.items, *added]), replace(budget, checkpoints=None))
        self.judge_schedule = budget.ledger[budget.stage]
        return judge, curves

    def measure(
        self, splits: Sequence[Split], names: Sequence[str], budget: Budget, most_seeds: int | None = None
    ) -> Measurement:
        """Train the judge on each split with real data only, and with each method's samples added."""
        task, most_seeds = splits[0].train.task, most_seeds or MOST_SEEDS
        found: dict[tuple[str, int], list[Evidence]] = {}
        judges, curves = {}, {}
        for number, split in enumerate(splits):
            own = budget.part(f"fold {number + 1}" if len(splits) > 1 else "all", 1 / (len(splits) - number))
            syntheses = {}
            for place, name in enumerate(names):
                later = self.weight(names[place:], task) + JUDGING_WEIGHT * (1 + len(names))
                syntheses[name] = self.synthesise(name, split.train, own.part(name, self.weight([name], task) / later))
            arms = {REAL_ONLY: [], **{name: synthesis.items for name, synthesis in syntheses.items()}}
            for seed in itertools.count():
                began = time.monotonic()
                for arm, added in arms.items():
                    part = own.part(f"judge/{arm}/seed {seed + 1}", 0.7 / (len(arms) * min(FEWEST_SEEDS, most_seeds)))
                    judge, curve = self.train_judge(split.train, added, seed, part)
                    found.setdefault((arm, seed), []).append(judge.examine(split.held))
                    if not seed:
                        judges[arm], curves[arm] = judge, curve
                out_of_time = seed + 1 >= FEWEST_SEEDS and own.seconds_left < 1.1 * (time.monotonic() - began)
                if out_of_time or seed + 1 == most_seeds:
                    budget.ledger.setdefault(f"{budget.stage}/seeds", [seed + 1])
                if budget.ledger.get(f"{budget.stage}/seeds") == [seed + 1]:
                    break
        evidence = {arm: [Evidence.joined(parts) for (own, _), parts in found.items() if own == arm] for arm in arms}
        return Measurement(evidence, syntheses, judges, curves, self.judge_schedule[-1])
