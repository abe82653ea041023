"""`compare`: several methods against adding nothing, on the same splits and seeds."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from flawsmith import team
from flawsmith.api.loading import Source, paths_among, positive, working_set
from flawsmith.api.preparing import checkpoint_folder, prepare
from flawsmith.api.results import Result, describe_comparison, describe_measurement, sample_quality
from flawsmith.api.timing import DEFAULT_TIME, Clock
from flawsmith.data.parcels import Parcels
from flawsmith.errors import InputError
from flawsmith.generators.model import resolve_settings
from flawsmith.judges.registry import find_judge
from flawsmith.metrics.evidence import Evidence
from flawsmith.metrics.quality import Quality
from flawsmith.report.pages import write_compare_report
from flawsmith.report.wording import ranking_sentence
from flawsmith.selection.protocol import Protocol, plan_protocol
from flawsmith.selection.recipe import Recipe
from flawsmith.selection.trial import REAL_ONLY, Measurement, Workshop
from flawsmith.selection.verdict import doubts_about, verdict_on
from flawsmith.storage.documents import write_document
from flawsmith.storage.staging import staged
from flawsmith.training.budget import Budget

REPORT_SECONDS_EACH = 4.0


class _Entry(NamedTuple):
    """What one member of a team found out about a method."""

    described: dict[str, Any]
    quality: Quality | None
    evidence: list[Evidence]
    warnings: list[str]


def compare(
    data: Source,
    out: str | os.PathLike,
    *,
    methods: Sequence[str],
    test: Source | None = None,
    time: str | float = DEFAULT_TIME,
    per_class: int | None = None,
    seed: int = 0,
    preset: str = "quick",
    good: str | None = None,
    judge: str | None = None,
    window: int | None = None,
) -> Result:
    """Measure each method, and write result.json and report.html to `out`. No data set is written."""
    clock, out, names = Clock(time), Path(out), list(dict.fromkeys(methods))
    positive("--per-class", per_class)
    if not names:
        raise InputError("--method: none was given. Name each method to compare; `flawsmith methods` lists them.")
    with staged(out, paths_among(data, test)) as stage:
        prepared = prepare(data, test, good, None, seed, window, working_set(clock.allowed))
        train, plan = (
            prepared.train,
            Recipe(", ".join(names), seed, preset, per_class, good=good, window=window, judge=judge),
        )
        for name in names:
            resolve_settings(name, train, preset)
        protocol = plan_protocol(train, prepared.val, prepared.test, False, seed)
        checkpoints = checkpoint_folder(stage, train, asdict(plan), clock.allowed, protocol.text)
        budget = Budget(clock.deadline(REPORT_SECONDS_EACH * len(names)), ledger=plan.ledger, checkpoints=checkpoints)
        workshop = Workshop(plan, find_judge(plan.judge, train.task), stage.scratch)
        workshop.judging.teamwork, own = True, team.share_of(names)
        measurement = workshop.measure(protocol.scoring, {name: name for name in own}, budget.part("measuring"))
        doubts = doubts_about(protocol, workshop.judging)
        entries = {name: _entry(name, measurement, protocol, bool(doubts)) for name in own}
        parcels = Parcels(item for split in protocol.scoring for item in (*split.train.items, *split.held.items))
        entries = {name: entry for brought in parcels.gathered(entries) for name, entry in brought.items()}
        measurement.evidence |= {name: entry.evidence for name, entry in entries.items()}
        ranking = sorted(names, key=lambda name: -entries[name].described["gain"]["mean"])
        trained, qualities = measurement.judges[REAL_ONLY], {name: entries[name].quality for name in names}
        described: dict[str, Any] = {
            "summary": "",
            "metric": trained.metric,
            "real": entries[names[0]].described["real"],
            "methods": {name: entries[name].described for name in ranking},
            "measurement": describe_measurement(measurement, protocol, trained, *names),
            "warnings": [
                *prepared.warnings,
                *doubts,
                *(f"{name}: {text}" for name in names for text in entries[name].warnings),
            ],
            "ledger": plan.ledger,
        }
        described["summary"] = ranking_sentence(described)
        write_compare_report(stage.draft / "report.html", described, train, qualities)
        written = write_document(stage.draft / "result.json", described | {"seconds": round(clock.elapsed, 1)})
    return Result(out, written)


def _entry(name: str, measurement: Measurement, protocol: Protocol, doubted: bool) -> _Entry:
    gain, made = measurement.gain(name), measurement.syntheses[name]
    quality = sample_quality(protocol.scoring[-1].train, made.items)
    described = {
        "verdict": "unproven" if doubted else verdict_on(gain),
        **describe_comparison(gain),
        "quality": quality and quality.scores,
        "settings": made.model.method.settings,
    }
    return _Entry(described, quality, measurement.evidence[name], made.model.warnings)
