"""`augment`, the main job."""

import os
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flawsmith import team
from flawsmith.api.loading import Source, paths_among, positive, working_set
from flawsmith.api.preparing import Prepared, checkpoint_folder, prepare
from flawsmith.api.results import Result, describe_comparison, describe_measurement, repeat_command, sample_quality
from flawsmith.api.timing import DEFAULT_TIME, Clock
from flawsmith.data.dataset import CLEAN, UNUSED, Item
from flawsmith.errors import InputError
from flawsmith.formats.writing import write_dataset
from flawsmith.generators.model import resolve_settings
from flawsmith.judges.registry import find_judge
from flawsmith.progress import listener
from flawsmith.report.pages import write_augment_report
from flawsmith.report.wording import advice, verdict_sentence
from flawsmith.selection.command import command_words
from flawsmith.selection.protocol import plan_protocol
from flawsmith.selection.recipe import Recipe
from flawsmith.selection.run import run
from flawsmith.selection.trial import Workshop
from flawsmith.storage.documents import read_document, write_document
from flawsmith.storage.models import save_judge, save_model
from flawsmith.storage.staging import staged
from flawsmith.storage.tables import write_provenance
from flawsmith.training.budget import Budget

WRITING_SECONDS = 7.0


def augment(
    data: Source,
    out: str | os.PathLike,
    *,
    test: Source | None = None,
    method: str = "auto",
    time: str | float = DEFAULT_TIME,
    per_class: int | None = None,
    seed: int = 0,
    preset: str = "quick",
    good: str | None = None,
    judge: str | None = None,
    judge_command: str | None = None,
    val: float | None = None,
    window: int | None = None,
    recipe: str | os.PathLike | None = None,
) -> Result:
    """Write a larger data set to `out`, with a measurement of whether it helps.

    A `recipe` is an earlier run's result.json. Its choices and step counts replace the other options.
    A `judge_command` is your own training command, which then scores the candidates of `auto`.
    """
    clock, out = Clock(time), Path(out)
    positive("--per-class", per_class)
    if team.size() > 1:
        raise InputError("augment runs in one process. Start it without torchrun.")
    plan = (
        read_recipe(Path(recipe))
        if recipe
        else Recipe(method, seed, preset, per_class, val, good, window, judge, working_set(clock.allowed))
    )
    command = None if judge_command is None else command_words(judge_command)
    if command and (recipe or method != "auto"):
        raise InputError("--judge-command scores the candidates of auto. Leave out --method and --recipe, or it.")
    with staged(out, paths_among(data, test)) as stage:
        prepared = prepare(data, test, plan.good, plan.val, plan.seed, plan.window, plan.working_set)
        train = prepared.train
        if plan.method != "auto" or plan.preset != "quick":
            resolve_settings(plan.method, train, plan.preset)
        protocol = plan_protocol(train, prepared.val, prepared.test, plan.method == "auto", plan.seed)
        checkpoints = checkpoint_folder(stage, train, asdict(plan), clock.allowed, protocol.text)
        budget = Budget(clock.deadline(WRITING_SECONDS), ledger=plan.ledger, checkpoints=checkpoints)
        outcome = run(protocol, Workshop(plan, find_judge(plan.judge, train.task), stage.scratch), budget, command)

        listener().update("writing", 0)
        shipped = outcome.shipped.items if outcome.shipped else []
        model, chosen = (
            (outcome.shipped.model.warned_of(), plan.chosen) if outcome.shipped and shipped else (None, None)
        )
        before_writing = clock.elapsed
        added = _write_dataset(prepared, shipped, stage.draft / "dataset")
        seconds_writing = round(clock.elapsed - before_writing, 1)
        below = "train/" if prepared.set_aside else ""
        write_provenance(stage.draft / "synthetic.csv", added, plan.chosen or "", plan.seed, below)
        save_judge(outcome.judge, stage.draft / "model")
        if model:
            save_model(model, stage.draft / "model")
        quality = sample_quality(train, added)
        counts = Counter(item.label for item in added)
        described: dict[str, Any] = {
            "verdict": outcome.verdict,
            "summary": "",
            "metric": outcome.judge.metric,
            **describe_comparison(outcome.comparison),
            "method": chosen,
            "added": {label: counts[label] for label in train.classes if label != CLEAN or counts[label]},
            "dropped": outcome.shipped.dropped if outcome.shipped else {},
            "worth": outcome.worth,
            "trained_on": train.amounts,
            "good": train.good,
            "measurement": describe_measurement(outcome.measurement, protocol, outcome.judge, chosen),
            "trials": {name: describe_comparison(trial) for name, trial in outcome.trials.items()},
            "quality": quality and quality.scores,
            "notes": [*outcome.notes, *(model.method.notes() if model else [])],
            "warnings": [*prepared.warnings, *(model.warnings if model else [])],
            "command": repeat_command(data, test, out),
            "seconds_writing": seconds_writing,
            "recipe": asdict(plan),
            "settings": {
                "time": clock.allowed,
                "device": outcome.judge.device.type,
                "method": model and model.method.settings,
                "judge": outcome.judge.settings,
            },
        }
        described |= {"summary": verdict_sentence(described), "advice": advice(described)}
        curves = (model.curves if model else {}) | {
            f"judge, {arm}": own for arm, own in outcome.measurement.curves.items()
        }
        write_augment_report(stage.draft / "report.html", described, train, train.having(added), quality, curves)
        written = write_document(stage.draft / "result.json", described | {"seconds": round(clock.elapsed, 1)})
    return Result(out, written)


def read_recipe(path: Path) -> Recipe:
    path = path / "result.json" if path.is_dir() else path
    try:
        return Recipe(**read_document(path, "recipe")["recipe"])
    except TypeError:
        raise InputError(f"{path}: its recipe was changed. Point at the file as `augment` wrote it.") from None


def _write_dataset(prepared: Prepared, synthetic: list[Item], target: Path) -> list[Item]:
    if prepared.set_aside is None:
        return write_dataset(prepared.data, synthetic, target, other_files=True)
    write_dataset(prepared.set_aside.held, [], target / "val")
    unused = [item for item in prepared.data.items if item.split == UNUSED]
    train = prepared.data.having([*prepared.set_aside.train.items, *unused])
    added = write_dataset(train, synthetic, target / "train", other_files=True)
    prepared.data.layout.join_splits(target)
    return added
