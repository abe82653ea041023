"""`fit` and `generate`: a generator on its own, without the measurement."""

import itertools
import math
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from flawsmith import team
from flawsmith.api.loading import Source, load, load_beside, paths_among, positive, training_part
from flawsmith.api.preparing import checkpoint_folder
from flawsmith.api.timing import DEFAULT_TIME, Clock
from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.parcels import Parcels
from flawsmith.data.splits import with_groups
from flawsmith.errors import InputError
from flawsmith.formats.writing import write_dataset
from flawsmith.generators.base import Settings
from flawsmith.generators.model import Model, fit_model
from flawsmith.storage.models import load_model, save_model
from flawsmith.storage.staging import staged
from flawsmith.storage.tables import write_provenance
from flawsmith.training.budget import Budget

SAVING_SECONDS = 1.5


def fit(
    data: Source,
    out: str | os.PathLike | None = None,
    *,
    method: str,
    time: str | float | None = None,
    steps: int | None = None,
    preset: str = "quick",
    seed: int = 0,
    good: str | None = None,
    window: int | None = None,
    settings: Settings | None = None,
) -> Model:
    """Fit a generator to the training data, for a `time` or for `steps` of each network, and save it to `out`.

    With neither, `quick` takes five minutes, and `paper` its published schedule. `settings` replace the preset's.
    """
    if time is not None and steps is not None:
        raise InputError("--time and --steps were both given. Give one of them.")
    positive("--steps", steps)
    clock = Clock(DEFAULT_TIME if time is None else time)

    def fitted(train: DataSet, checkpoints: Path | None) -> Model:
        deadline = math.inf if steps or (preset == "paper" and time is None) else clock.deadline(SAVING_SECONDS)
        budget = Budget(deadline, steps, checkpoints=checkpoints, joint=True)
        return fit_model(method, train, budget, seed, preset, settings).warned_of()

    if out is None:
        return fitted(with_groups(training_part(load(data, good=good), window)), None)
    with staged(Path(out), paths_among(data)) as stage:
        train = with_groups(training_part(load(data, good=good), window))
        model = fitted(
            train, checkpoint_folder(stage, train, method, time, steps, preset, seed, good, window, settings)
        )
        if team.leads():
            save_model(model, stage.draft)
    return model


def generate(
    model: Model | str | os.PathLike,
    out: str | os.PathLike | None = None,
    *,
    per_class: int,
    onto: Source | None = None,
    seed: int = 0,
) -> DataSet:
    """New items of each defect class: in memory, or written to `out` in the layout of the training data."""
    positive("--per-class", per_class)
    fitted = (model if isinstance(model, Model) else load_model(Path(model))).warned_of()
    examples = fitted.method.examples
    grounds = None if onto is None else fitted.method.usable_grounds(load_beside(onto, examples).real())
    rounds = fitted.rounds(dict.fromkeys(examples.defects, per_class), seed, grounds)
    samples = _made_by_team(rounds, Parcels([*examples.items, *(grounds.items if grounds else ())]))
    if out is None:
        return examples.having(samples)
    with staged(Path(out), paths_among(model, onto, examples)) as stage:
        if not team.leads():
            deque(samples, 0)
            return examples.having([])
        added = write_dataset(examples.having([]), samples, stage.draft)
        write_provenance(stage.draft / "synthetic.csv", added, fitted.name, seed)
    return examples.having(replace(item, content=Path(out) / item.name) for item in added)


def _made_by_team(rounds: Iterator[Iterator[Item]], parcels: Parcels) -> Iterator[Item]:
    """The members take the rounds in turn. The samples and their order are those of one process."""
    while turn := list(itertools.islice(rounds, team.size())):
        for brought in parcels.gathered([item for own in team.share_of(turn) for item in own]):
            yield from brought
