"""How often the verdict is `helps`: where nothing can help, and where real examples pose as synthetic ones.

usage: verdict.py NEU_STEEL [RUNS]

Each run draws 3 training and 40 test images of each class anew, at 32 pixels. To be quick it takes the fewest
seeds that a run can have, and writes nothing.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import print_table
from PIL import Image

import flawsmith
from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.splits import with_groups
from flawsmith.judges.classifier import Classifier
from flawsmith.selection import trial
from flawsmith.selection.protocol import plan_protocol
from flawsmith.selection.recipe import Recipe
from flawsmith.selection.run import run
from flawsmith.training.budget import Budget

SIDE, POOL, TRAINING, TESTED, ADDED = 32, 100, 3, 40, 30
CASES = {
    "Shuffled labels, with `remix`": "1 in 20 at most",
    "A generator that only copies": "1 in 20 at most",
    "Further real examples": "most",
}


class Posing(trial.Workshop):
    """Hands over the given items as if a generator had made them."""

    items: list[Item]

    def synthesise(self, source: trial.Source, train: DataSet, budget: Budget) -> trial.Synthesis:
        return trial.Synthesis(None, self.items)


def steel(folder: Path) -> DataSet:
    paths = sorted((folder / "train/JPEGImages").iterdir())
    images = [np.asarray(Image.open(path).convert("L").resize((SIDE, SIDE), Image.Resampling.BOX)) for path in paths]
    return with_groups(flawsmith.load(images, [path.stem.rpartition("_")[0] for path in paths]).at_most(POOL))


def verdicts(data: DataSet, case: int, runs: int, scratch: Path) -> Iterator[str]:
    for seed in range(runs):
        rng, own = np.random.default_rng([case, seed]), data
        if case == 0:
            labels = rng.permutation([item.label for item in data.items]).tolist()
            own = data.having(replace(item, label=label) for item, label in zip(data.items, labels, strict=True))
        drawn = [np.split(rng.permutation(items), [TRAINING, TRAINING + TESTED]) for items in own.by_class.values()]
        train, test = (own.having(item for parts in drawn for item in parts[side]) for side in (0, 1))
        recipe = Recipe("remix", seed, per_class=ADDED)
        workshop = (Posing if case else trial.Workshop)(recipe, Classifier, scratch)
        workshop.items = [item for parts in drawn for item in np.resize(parts[0 if case == 1 else 2], ADDED)]
        # The ledger's entry skips the learning curve, which has no say in the verdict.
        yield run(plan_protocol(train, None, test, False, seed), workshop, Budget(ledger={"curve": [0]})).verdict


if __name__ == "__main__":
    trial.MOST_SEEDS = trial.FEWEST_SEEDS
    images, count = steel(Path(sys.argv[1])), int(sys.argv[2]) if len(sys.argv) > 2 else 20
    with tempfile.TemporaryDirectory() as work:
        tallies = (Counter(verdicts(images, case, count, Path(work))) for case in range(len(CASES)))
        rows = (
            (name, own["helps"], own["unproven"], own["hurts"], CASES[name])
            for name, own in zip(CASES, tallies, strict=True)
        )
        print_table(("Case", "`helps`", "`unproven`", "`hurts`", "Target for `helps`"), rows)
