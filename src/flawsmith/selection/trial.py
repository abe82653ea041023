"""Fits generators and judges on splits, within a budget."""

import math
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.splits import Split
from flawsmith.errors import UnpaintableError
from flawsmith.generators.mixes import Mix, counts_of, default_mix, methods_in
from flawsmith.generators.model import Model, fit_model
from flawsmith.generators.registry import find_method
from flawsmith.judges.base import Judge
from flawsmith.metrics.evidence import Evidence
from flawsmith.metrics.gain import Comparison, compare_arms
from flawsmith.seeds import derive_seed
from flawsmith.selection.judging import Judged, Judging, Trial
from flawsmith.selection.recipe import Recipe
from flawsmith.selection.sieve import Dropped, Sieve
from flawsmith.training.budget import Budget
from flawsmith.training.lanes import lanes
from flawsmith.training.loop import Curves

REAL_ONLY = "real only"
FEWEST_SEEDS, MOST_SEEDS = 2, 5
FIT_SHARE = 0.9  # of a generator's time; the rest is for sampling
SAMPLING_GRACE = 3.0  # seconds by which sampling may be late, since a mix cut short is not the one that was chosen
REFILLS = 12
# Relative claims on the time of one split.
LEARNING_WEIGHT, COPYING_WEIGHT, JUDGING_WEIGHT = 4.0, 0.7, 1.0

Source = str | Mix  # a method by name, or a mix of them


@dataclass
class Synthesis:
    model: Model
    items: list[Item]
    dropped: Dropped = field(default_factory=dict)
    reached: float = 1.0  # the share of the wanted samples for which there was time
    notes: list[str] = field(default_factory=list)


@dataclass
class Measurement:
    """Evidence by arm and seed over all splits, and what the last split made."""

    evidence: dict[str, list[Evidence]]
    syntheses: dict[str, Synthesis]
    judges: dict[str, Judge]
    curves: dict[str, Curves]
    steps: int
    seconds_a_judge: float

    def gain(self, arm: str) -> Comparison:
        return compare_arms(self.evidence[REAL_ONLY], self.evidence[arm])


@dataclass
class Workshop:
    """What all the trials of a run share."""

    recipe: Recipe
    judge: type[Judge]
    scratch: Path
    _sieves: dict[tuple[Item, ...], Sieve] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.judging = Judging(self.judge, self.recipe.seed)

    def weight(self, sources: Collection[Source], task: str) -> float:
        names = ([source] if isinstance(source, str) else methods_in(source) for source in sources)
        learning = (any(find_method(name, task).load().learns for name in own) for own in names)
        return sum(LEARNING_WEIGHT if learns else COPYING_WEIGHT for learns in learning)

    def split_weight(self, sources: Collection[Source], task: str) -> float:
        return self.weight(sources, task) + JUDGING_WEIGHT * (1 + len(sources))

    def synthesise(self, source: Source, train: DataSet, budget: Budget, trial: bool = False) -> Synthesis:
        """Fit and sample, and filter a mix. A count that the user asked for is met, except in a `trial`."""
        recipe, source = self.recipe, default_mix(train) if source == "auto" else source
        name, mix = (source, None) if isinstance(source, str) else ("auto", source)
        settings = {"wanted": mix} if mix else None
        model = fit_model(name, train, budget.part("fit", FIT_SHARE), recipe.seed, recipe.preset, settings)
        counts, exact = recipe.counts(train, mix, model.method.varies_clean), bool(recipe.per_class) and not trial
        made, grace = Synthesis(model, []), math.inf if exact else 0 if trial else SAMPLING_GRACE
        if not mix:
            self._draw(made, counts, recipe.seed, budget.part("rounds"), grace)
            return made
        if trial:
            counts = {label: min(count, counts[label]) for label, count in counts_of(mix, train).items()}
        if train.items not in self._sieves:
            self._sieves[train.items] = Sieve(train)
        for attempt in range(REFILLS + len(counts)):
            missing = Counter(counts) - Counter(item.label for item in made.items)
            seed, own = derive_seed(recipe.seed, attempt), budget.part(f"rounds {attempt + 1}")
            try:
                self._draw(made, missing, seed, own, grace, self._sieves[train.items])
            except UnpaintableError as error:
                del counts[error.label]
                made.notes.append(str(error))
                continue
            if not (exact and missing):
                break
        # Clean samples alone would teach nothing about a defect.
        return made if any(item.label != train.good for item in made.items) else replace(made, items=[])

    def _draw(
        self,
        made: Synthesis,
        counts: Mapping[str, int],
        seed: int,
        budget: Budget,
        grace: float,
        sieve: Sieve | None = None,
    ) -> None:
        """Add to `made` round by round, until `grace` seconds past the deadline. The samples wait on disk."""
        folder, replay = Path(tempfile.mkdtemp(dir=self.scratch)), budget.ledger.get(budget.stage)
        drawn = 0
        for done, samples in enumerate(made.model.rounds(counts, seed), 1):
            items = [_on_disk(sample, folder / f"{done}-{number}") for number, sample in enumerate(samples)]
            made.items += sieve.kept(items, made.dropped) if sieve else items
            drawn += len(items)
            late = not replay and time.monotonic() > budget.deadline + grace
            if late or [done] == replay or drawn == sum(counts.values()):
                budget.ledger[budget.stage], made.reached = [done], drawn / sum(counts.values())
                break

    def measure(self, splits: Sequence[Split], sources: Mapping[str, Source], budget: Budget) -> Measurement:
        """Train the judge on each split with real data only, and with each source's samples added."""
        task = splits[0].train.task
        found: dict[tuple[str, int], list[Evidence]] = {}
        first: dict[str, Judged] = {}
        for number, split in enumerate(splits):
            own = budget.part(f"fold {number + 1}" if len(splits) > 1 else "all", 1 / (len(splits) - number))
            syntheses = {}
            for place, (name, source) in enumerate(sources.items()):
                later = self.weight(list(sources.values())[place:], task) + JUDGING_WEIGHT * (1 + len(sources))
                part = own.part(name, self.weight([source], task) / later)
                syntheses[name] = self.synthesise(source, split.train, part)
            arms = {REAL_ONLY: [], **{name: synthesis.items for name, synthesis in syntheses.items()}}
            began = self.judging.clock()
            for arm, seed, judged in self._judge_seeds(split, arms, own, f"{budget.stage}/seeds"):
                found.setdefault((arm, seed), []).append(judged.evidence)
                first |= {} if seed else {arm: judged}
        evidence = {arm: [Evidence.joined(parts) for (own, _), parts in found.items() if own == arm] for arm in arms}
        judges, curves = {arm: own.judge for arm, own in first.items()}, {arm: own.curves for arm, own in first.items()}
        each = (self.judging.clock() - began) / len(found)
        return Measurement(evidence, syntheses, judges, curves, self.judging.schedule[-1], each)

    def _judge_seeds(
        self, split: Split, arms: Mapping[str, Sequence[Item]], budget: Budget, entry: str
    ) -> Iterator[tuple[str, int, Judged]]:
        """As many seeds as the ledger's `entry` says. Without one, the clock decides it."""
        done, share, end = 0, 0.7 / (len(arms) * FEWEST_SEEDS), self.judging.clock() + budget.seconds_left
        while done < (most := budget.ledger.get(entry, [MOST_SEEDS])[0]):
            at_once = max(1, lanes() // len(arms)) if done and not self.judging.teamwork else 1
            began, seeds = self.judging.clock(), range(done, done := min(most, done + at_once))
            pairs = [(arm, seed) for seed in seeds for arm in arms]
            trials = [
                Trial(split.train, arms[arm], split.held, seed, budget.part(f"judge/{arm}/seed {seed + 1}", share))
                for arm, seed in pairs
            ]
            yield from ((*pair, judged) for pair, judged in zip(pairs, self.judging.run(trials), strict=True))
            # Further seeds leave time for a learning curve.
            affordable = done < FEWEST_SEEDS or end - self.judging.clock() > 2.3 * (self.judging.clock() - began)
            if self.judging.least([affordable]) == [False] or done == MOST_SEEDS:
                budget.ledger.setdefault(entry, [done])


def _on_disk(sample: Item, path: Path) -> Item:
    path.write_bytes(sample.read_bytes())
    return replace(sample, content=path)
