"""`score` and the oversampler, beside the libraries that do the same."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from common import flawsmith, python
from imblearn.over_sampling import SMOTE

from flawsmith import Oversampler

Rows = Iterator[tuple[str, str, str]]


def score_rows(data: Path, work: Path) -> Rows:
    """Whole commands, on the same network. Nothing is cached from one to the next."""
    sides = data / "neu-classes/test", data / "neu-classes/train"
    for network in ("dinov2-small", "inception-v3"):
        ours = flawsmith("score", *sides, "--features", network).seconds
        theirs = python(Path(__file__).with_name("peer_torchmetrics.py"), *sides, network).seconds
        yield (
            f"`score`, 660 images, {network}",
            f"{ours:.0f} s; torchmetrics {theirs:.0f} s: {theirs / ours:.1f}×",
            "2×",
        )


def oversampler_rows(data: Path, work: Path) -> Rows:
    def seconds_of(sampler: object) -> float:
        began = time.perf_counter()
        sampler.fit_resample(windows, labels)
        return time.perf_counter() - began

    for healthy, faulty in ((240, 6), (5000, 100)):
        labels = np.repeat(range(7), [healthy, *[faulty] * 6])
        windows = np.random.default_rng(0).standard_normal((len(labels), 2000), "f4")
        samplers = {"theirs": SMOTE, "smote": partial(Oversampler, "smote"), "recut": partial(Oversampler, "recut")}
        best = {name: min(seconds_of(make()) for _ in range(5)) for name, make in samplers.items()}
        for name in ("smote", "recut"):
            times = f"{1000 * best[name]:.0f} ms; imbalanced-learn {1000 * best['theirs']:.0f} ms"
            yield (
                f"`{name}`, {6 * (healthy - faulty):,} new windows",
                f"{times}: {best['theirs'] / best[name]:.1f}×",
                "1×",
            )
