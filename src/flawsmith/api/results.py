"""What a run found, as the JSON values of result.json."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flawsmith.api.loading import Source, bounded, paths_among
from flawsmith.data.dataset import DataSet, Item
from flawsmith.judges.base import Judge
from flawsmith.metrics.gain import Comparison, Gain
from flawsmith.metrics.quality import Quality, assess
from flawsmith.selection.protocol import Protocol
from flawsmith.selection.trial import REAL_ONLY, Measurement

# A report's quality figures come from a quick network and a sample, to leave the time to training.
REPORT_FEATURES, REPORT_REAL, REPORT_SYNTHETIC = "resnet18", 300, 120


@dataclass(frozen=True)
class Result:
    """A finished run. Every key of its result.json is an item and an attribute: `result.verdict`."""

    out: Path
    details: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.details[key]

    def __getattr__(self, key: str) -> Any:
        try:
            return vars(self)["details"][key]
        except KeyError:
            raise AttributeError(key) from None

    def __repr__(self) -> str:
        return f"Result({str(self.out)!r}: {self.summary})"


def describe_comparison(comparison: Comparison) -> dict[str, Any]:
    return _describe_gain(comparison.overall) | {
        "classes": {label: _describe_gain(gain) for label, gain in comparison.classes.items()},
        "second_scores": {name: _describe_gain(gain) for name, gain in comparison.second.items()},
    }


def describe_measurement(
    measurement: Measurement, protocol: Protocol, judge: Judge, *arms: str | None
) -> dict[str, Any]:
    baseline = measurement.evidence[REAL_ONLY]
    matrices = {arm: [seed.confusion() for seed in measurement.evidence[arm]] for arm in (REAL_ONLY, *arms) if arm}
    return {
        "judge": judge.description,
        "scored_on": protocol.text,
        "items": len(baseline[0].items),
        "groups": len({item.group for item in baseline[0].items}),
        "seeds": len(baseline),
        "steps": measurement.steps,
        "labels": judge.classes,
        "confusion": {arm: np.mean(own, 0).tolist() for arm, own in matrices.items() if own[0] is not None},  # type: ignore[arg-type]
    }


def sample_quality(train: DataSet, added: Sequence[Item]) -> Quality | None:
    if not added:
        return None
    return assess(bounded(train, REPORT_REAL), bounded(train.having(added), REPORT_SYNTHETIC), REPORT_FEATURES)


def repeat_command(data: Source, test: Source | None, out: Path) -> str:
    words: list[object] = ["flawsmith", "augment", next(iter(paths_among(data)), "DATA"), "-o", f"{out}-again"]
    if test is not None:
        words += ["--test", next(iter(paths_among(test)), "TEST")]
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return quote([str(word) for word in (*words, "--recipe", out / "result.json")])


def _describe_gain(gain: Gain) -> dict[str, Any]:
    return {
        "real": gain.real,
        "augmented": gain.augmented,
        "gain": {"mean": gain.mean, "low": gain.low, "high": gain.high},
    }
