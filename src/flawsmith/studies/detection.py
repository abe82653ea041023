"""A detector before and after a GAN's defects are added, as in the bearing-roller paper."""

import math
from dataclasses import replace
from typing import Any

from flawsmith.data.images import ImageSet
from flawsmith.data.splits import Split
from flawsmith.judges.detector import Detector
from flawsmith.report.pictures import curve_points, lines_figure
from flawsmith.selection.recipe import Recipe
from flawsmith.selection.trial import REAL_ONLY, Workshop
from flawsmith.studies.gan_bench import train_and_held
from flawsmith.studies.notebook import Notebook

CLAIM = "The generated images improve a detector"
ADDED, ADDED_PER_REAL, MOST_HELD = 800, 800 / 1290, 50


def detector_study(data: ImageSet, test: ImageSet | None, method: str, notebook: Notebook) -> None:
    if not data.annotated:
        notebook.untested(CLAIM, "this data has no boxes or masks")
        return
    split = train_and_held(data, test, notebook.seed)
    found = notebook.once("detector", lambda: _measure(split, method, notebook))
    gain = found["gain"]
    rows = [[REAL_ONLY, f"{gain['real']:.3f}", "0.532"], [f"with {method}", f"{gain['augmented']:.3f}", "0.574"]]
    caption = (
        f"{found['added']} images with a generated defect painted on were added to {len(split.train)} real ones. The "
        f"detector is flawsmith's own, with {found['steps']} steps and {found['seeds']} seeds; the paper's is YOLOv5."
    )
    notebook.table("A detector before and after", ["Training data", "mAP50", "Paper"], rows, caption)
    evidence = "mAP50 changed by {mean:+.3f} (95% interval {low:+.3f} to {high:+.3f})".format(**gain)
    notebook.claim(CLAIM, gain["mean"], gain["high"] - gain["mean"], evidence)
    notebook.figures["The detector's loss"] = found["figure"]


def _measure(split: Split, method: str, notebook: Notebook) -> dict[str, Any]:
    train, timed = split.train, math.isfinite(notebook.budget.deadline)
    per_class = math.ceil(min(ADDED, ADDED_PER_REAL * len(train)) / len(train.defects))
    workshop = Workshop(Recipe(method, notebook.seed, notebook.preset, per_class), Detector, notebook.scratch)
    held = split.held.at_most(MOST_HELD) if timed else split.held
    measurement = workshop.measure(
        [replace(split, held=held)], {method: method}, notebook.budget.part("detector", 0.95)
    )
    losses = {arm: curve_points(own)["loss"] for arm, own in measurement.curves.items()}
    return {
        "gain": vars(measurement.gain(method).overall),
        "added": len(measurement.syntheses[method].items),
        "steps": measurement.steps,
        "seeds": len(measurement.evidence[REAL_ONLY]),
        "figure": lines_figure({"loss": losses}),
    }
