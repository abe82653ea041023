"""How well a CPU is used: the arithmetic of a training step, and where a default run's time goes."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest import mock

import torch
from torch.utils.flop_counter import FlopCounterMode

import flawsmith
from flawsmith.api.loading import training_part
from flawsmith.data.parcels import Parcels
from flawsmith.generators.model import fit_model
from flawsmith.judges.registry import find_judge
from flawsmith.metrics import features
from flawsmith.selection import judging
from flawsmith.selection.judging import Judging
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device, fast_dtype
from flawsmith.training.lanes import lanes, side_by_side
from flawsmith.training.lesson import Lesson

Rows = Iterator[tuple[str, str, str]]
STEPPED = {
    "classifier": "neu-classes/train",
    "segmenter": "magnetic-tile/train",
    "detector": "neu-steel/few",
    "diagnoser": "hit-bearing/train",
    "projected-gan": "neu-classes/train",
    "defect-gan": "magnetic-tile/train",
}


def per_second(work: Callable[[], object], seconds: float = 1.5) -> float:
    work()
    began, done = time.perf_counter(), 0
    while (spent := time.perf_counter() - began) < seconds:
        work()
        done += 1
    return done / spent


def first_lesson(name: str, path: Path) -> Lesson:
    data, lessons, built = training_part(flawsmith.load(path)), [], Lesson.__init__
    with mock.patch.object(Lesson, "__init__", lambda own, device: (built(own, device), lessons.append(own))[0]):
        if name.endswith("gan"):
            fit_model(name, data, Budget(steps=2), 0)
        else:
            Judging(find_judge(name, data.task), 0).train(data, [], 0, Budget(steps=2))
    return lessons[0].train()


def step_rows(data: Path, work: Path) -> Rows:
    side, dtype = 2048, fast_dtype(best_device())
    matrix = torch.randn(side, side, dtype=dtype)
    peak = 2 * side**3 * per_second(partial(torch.mm, matrix, matrix))
    yield f"A matrix product in {str(dtype).removeprefix('torch.')}", f"{peak / 1e9:.0f} GFLOP/s", ""
    for name, folder in STEPPED.items():
        lesson = first_lesson(name, data / folder)
        with FlopCounterMode(display=False) as counter:
            lesson.step()
        # As in a run, the judges train one to a core.
        copies = 1 if name.endswith("gan") else lanes()
        steps = sum(side_by_side([partial(per_second, lesson.step)] * copies, Parcels([])))
        share = counter.get_total_flops() * steps / peak
        yield f"A step of `{name}`", f"{1000 / steps:.0f} ms, {share:.0%} of that rate", "50%"


def overhead_rows(data: Path, work: Path) -> Rows:
    """The default mixes learn nothing, so only the judges train and score. Finding features counts as overhead."""
    spent: Counter[str] = Counter()
    depth = 0

    def timed(what: str, function: Callable, *arguments: object) -> object:
        nonlocal depth
        began, depth = time.perf_counter(), depth + 1
        found = function(*arguments)
        depth -= 1
        spent[what] += 0 if depth else time.perf_counter() - began
        return found

    watched = (
        ("judges", judging, "side_by_side"),
        ("judges", Judging, "_judged"),
        ("judges", Judging, "train"),
        ("features", features, "embed_pictures"),
    )
    with ExitStack() as patches:
        for what, home, name in watched:
            wrapped = partial(timed, what, getattr(home, name))
            patches.enter_context(mock.patch.object(home, name, lambda *own, call=wrapped: call(*own)))
        for folder in ("neu-classes/train", "hit-bearing/train"):
            spent.clear()
            seconds = flawsmith.augment(data / folder, Path(tempfile.mkdtemp(dir=work))).seconds
            others, embedding = 1 - spent["judges"] / seconds, spent["features"] / seconds
            shares = f"{others:.0%} not on the judges, {embedding:.0%} on features"
            yield f"A default run on `{folder}`", f"{seconds:.0f} s: {shares}", "15%"
