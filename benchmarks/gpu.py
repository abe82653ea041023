"""A training step on a CUDA device, against the same step in plain PyTorch. The target is five times its speed.

usage: gpu.py CLASS_FOLDERS [METHOD ...]

The papers' methods have their published size and batch, and projected-gan those that it has on a CPU.
A plain step is launched kernel by kernel, in float32, with PyTorch's own convolutions and default optimisers, and a
separate pass for the gradient penalty.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import torch
from common import print_table

import flawsmith
from flawsmith import pretrained
from flawsmith.progress import Listener, listening
from flawsmith.training import adversarial, device, loop
from flawsmith.training.lesson import Lesson
from flawsmith.vibration.simulator import simulate_bearing

WARMING, TIMED = 20, 60
METHODS = ("fitted-wgan", "cbam-dcgan", "acgan", "vae-gan", "projected-gan")


class Stopwatch(Listener):
    """Times the steps of the main network."""

    def __init__(self) -> None:
        self.moments: list[float] = []

    def update(self, stage: str, fraction: float) -> None:
        if stage in ("picture", "spectra") and round(fraction * (WARMING + TIMED)) in (WARMING, WARMING + TIMED):
            torch.cuda.synchronize()
            self.moments.append(time.perf_counter())


@contextmanager
def plain_pytorch() -> Iterator[None]:
    adam = torch.optim.AdamW

    def unrecorded(lesson: Lesson) -> object:
        lesson.joins_penalty = False
        return lesson.step

    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(loop, "recorded", unrecorded))
        patches.enter_context(mock.patch("torch.optim.AdamW", lambda *own, fused, **more: adam(*own, **more)))
        patches.enter_context(mock.patch.object(adversarial, "ready_for_penalty"))
        for module in (device, pretrained):
            patches.enter_context(mock.patch.object(module, "fast_dtype", lambda _: torch.float32))
        yield


def milliseconds(data: object, method: str) -> float:
    pretrained.frozen_stages.cache_clear()
    options = {
        "projected-gan": {"preset": "quick", "settings": {"breadth": 1, "batch": 12}},
        "vae-gan": {"window": 2000},
    }
    with listening(watch := Stopwatch()):
        flawsmith.fit(data, method=method, steps=WARMING + TIMED, **{"preset": "paper"} | options.get(method, {}))
    return 1000 * (watch.moments[1] - watch.moments[0]) / TIMED


def bearings() -> object:
    """Six faults, as in the paper."""
    rng, kinds = np.random.default_rng(0), [(fault, rpm) for fault in ("outer", "inner", "ball") for rpm in (900, 1500)]
    waves = [simulate_bearing(fault, rpm, 2, rng) for fault, rpm in kinds]
    return flawsmith.load(np.array(waves), [f"{fault} {rpm}" for fault, rpm in kinds], sample_rate=12_000)


def rows(images: object, methods: list[str]) -> Iterator[tuple]:
    for method in methods:
        data = bearings() if method == "vae-gan" else images
        with plain_pytorch():
            plain = milliseconds(data, method)
        ours = milliseconds(data, method)
        yield f"`{method}`", f"{plain:.1f} ms", f"{ours:.1f} ms", f"{plain / ours:.1f}×"


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    print_table(("Step", "Plain", "Ours", "Ratio"), rows(flawsmith.load(sys.argv[1]), sys.argv[2:] or list(METHODS)))
