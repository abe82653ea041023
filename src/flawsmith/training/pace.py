"""How long a training's steps take, found by running a few."""

import time
from collections.abc import Callable

import torch

from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device, seeded
from flawsmith.training.loop import Watcher, warming_steps


def time_steps(fit: Callable[[Budget, Watcher], object], timed: int = 8) -> tuple[float, float]:
    """The seconds for a step, and for all that comes before the steps have settled to that."""
    device, began, moments = best_device(), time.monotonic(), []
    warming = warming_steps(device)

    def watch(done: int) -> None:
        if done in (warming, warming + timed):
            torch.get_device_module(device).synchronize()
            moments.append(time.monotonic())

    with seeded(0, device):
        fit(Budget(steps=warming + timed, stage="timing"), watch)
    return (moments[1] - moments[0]) / timed, moments[0] - began
