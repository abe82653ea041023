"""`reproduce`: a published study, on the user's data."""

import importlib
import math
import os
from collections import Counter
from pathlib import Path
from typing import Any

from flawsmith.api.loading import Source, paths_among
from flawsmith.api.preparing import checkpoint_folder, prepare
from flawsmith.api.results import Result
from flawsmith.api.timing import Clock
from flawsmith.errors import InputError
from flawsmith.report.pages import write_page
from flawsmith.storage.documents import write_document
from flawsmith.storage.staging import staged
from flawsmith.studies.notebook import Notebook
from flawsmith.training.budget import Budget

# Each study's module, and the kind of data that it takes.
STUDIES = {
    "fitted-wgan": ("fitted_wgan", "images"),
    "cbam-dcgan": ("cbam_dcgan", "images"),
    "acgan": ("acgan", "images"),
    "vae-gan": ("vae_gan", "signals"),
}
OUTCOMES = ("held", "failed", "undecided", "untested")
DEFAULT_TIME, REPORT_SECONDS = "10m", 5.0


def reproduce(
    study: str,
    data: Source,
    out: str | os.PathLike,
    *,
    test: Source | None = None,
    time: str | float | None = None,
    preset: str = "quick",
    seed: int = 0,
    good: str | None = None,
    window: int | None = None,
) -> Result:
    """Write the study's tables and figures to `out`: within `time`, or with `preset="paper"` as published."""
    if study not in STUDIES:
        raise InputError(f"{study}: no such study. Choose from: {', '.join(STUDIES)}.")
    if preset not in ("quick", "paper") or (preset == "paper" and time is not None):
        raise InputError(f"--preset {preset}: give either --time, or --preset paper for the published schedule.")
    clock, out, (name, kind) = Clock(time or DEFAULT_TIME), Path(out), STUDIES[study]
    module: Any = importlib.import_module(f"flawsmith.studies.{name}")
    with staged(out, paths_among(data, test)) as stage:
        prepared = prepare(data, test, good, None, seed, window or (module.WINDOW if kind == "signals" else None))
        if prepared.train.kind != kind:
            raise InputError(f"{prepared.data.where}: holds {prepared.train.kind}, but this study takes {kind}.")
        kept = checkpoint_folder(stage, prepared.train, study, time, preset, seed, good, window, paths_among(test))
        deadline = math.inf if preset == "paper" else clock.deadline(REPORT_SECONDS)
        notebook = Notebook(Budget(deadline, checkpoints=kept), preset, seed, kept, stage.scratch)
        module.run(prepared.train, prepared.test or prepared.val, notebook)
        outcomes = Counter(claim["outcome"] for claim in notebook.claims)
        tally = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in OUTCOMES if outcomes[outcome])
        described = {
            "study": study,
            "summary": f"{module.TITLE}: of {len(notebook.claims)} claims on this data, {tally}.",
            "claims": notebook.claims,
            "tables": notebook.tables,
            "notes": notebook.notes,
            "warnings": prepared.warnings,
            "preset": preset,
            "seed": seed,
        }
        write_page(stage.draft / "report.html", "study.html", result=described, figures=notebook.figures)
        written = write_document(stage.draft / "result.json", described | {"seconds": round(clock.elapsed, 1)})
    return Result(out, written)
