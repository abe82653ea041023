"""The one training loop: budget, learning-rate schedule, loss curves, checkpoints and progress."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from flawsmith import team
from flawsmith.errors import TrainingError
from flawsmith.progress import listener
from flawsmith.seeds import derive_seed
from flawsmith.training.budget import Budget, in_words
from flawsmith.training.checkpoints import load_checkpoint, save_checkpoint
from flawsmith.training.graphs import recorded
from flawsmith.training.joint import join_in, part_from
from flawsmith.training.lesson import Lesson

CHECKPOINT_SECONDS = 20.0
LOG_EVERY = 10
MIN_STEPS = 2
# A run without a deadline times this many steps, and says how long it will take if that is over this long.
TIMED_STEPS, LONG_SECONDS = LOG_EVERY, 600

Curves = dict[str, list[float]]
Watcher = Callable[[int], object]  # is told the count after each step


@dataclass
class _Progress:
    done: int = 0
    planned: int = 0  # 0 while the clock has yet to decide
    seconds: float = 0.0
    finished: bool = False
    curves: Curves = field(default_factory=dict)


def train(lesson: Lesson, budget: Budget, max_steps: int | None = None, watch: Watcher | None = None) -> Curves:
    """Run the lesson for the budget's steps, or until its deadline but for `max_steps` at most.

    The rates hold for the first half of the steps and fall linearly over the second. On a deadline, the step
    count is fixed at half time as twice the steps so far, so a timed run equals a run with that count.
    """
    replay = budget.ledger.get(budget.stage)
    timed = replay is None and budget.steps is None
    checkpoint = _checkpoint_path(budget)
    state = _Progress(planned=replay[0] if replay else budget.steps or 0)
    joint = budget.joint and team.size() > 1
    agreed = team.agreed if joint else lambda own: own
    if kept := agreed(checkpoint.read_bytes() if checkpoint and checkpoint.exists() else None):
        state = _Progress(**load_checkpoint(kept, lesson))
    rates = [group["lr"] for group in lesson.groups]
    if joint:
        join_in(lesson)
    step = recorded(lesson) if lesson.device.type == "cuda" and lesson.recordable and not joint else lesson.step
    lesson.train()
    saved = warm = time.monotonic()
    resumed_at = state.done
    began = saved - state.seconds
    while not state.finished:
        if lesson.decays and state.planned:
            _scale_rates(lesson, rates, min(1.0, 2 * (1 - state.done / state.planned)))
        lesson.due = state.done % lesson.lazy_every == 0
        losses = step()
        state.done += 1
        if state.done % LOG_EVERY == 1:
            _log(state, losses, budget.stage)
        if watch:
            watch(state.done)
        now = time.monotonic()
        if state.done == resumed_at + warming_steps(lesson.device):
            warm = now
        elif state.done == resumed_at + warming_steps(lesson.device) + TIMED_STEPS and math.isinf(budget.deadline):
            _announce(budget.stage, (state.planned or max_steps or 0) - state.done, (now - warm) / TIMED_STEPS)
        state.seconds = now - began
        elapsed_share = agreed(state.seconds / max(budget.deadline - began, 1e-9))
        if not state.planned and (elapsed_share >= 0.49 or 2 * state.done >= (max_steps or math.inf)):
            state.planned = max(MIN_STEPS, 2 * state.done)
        late = timed and elapsed_share >= 1 and state.done >= MIN_STEPS
        state.finished = late or state.done == (replay[1] if replay else state.planned)
        listener().update(budget.stage, state.done / state.planned if state.planned else elapsed_share)
        if checkpoint and (state.finished or now - saved > CHECKPOINT_SECONDS):
            save_checkpoint(checkpoint, lesson, asdict(state))
            saved = now
    if joint:
        part_from(lesson)
    budget.ledger[budget.stage], budget.spent[budget.stage] = [state.planned, state.done], state.seconds
    lesson.eval()
    return state.curves


def warming_steps(device: torch.device) -> int:
    """After these, a step takes its usual time. A GPU first records its graphs."""
    return 20 if device.type == "cuda" else 2


def _scale_rates(lesson: Lesson, rates: list[float], factor: float) -> None:
    for group, rate in zip(lesson.groups, rates, strict=True):
        group["lr"] = group["lr"].fill_(rate * factor) if isinstance(group["lr"], Tensor) else rate * factor


def _announce(stage: str, steps: int, each: float) -> None:
    if steps * each > LONG_SECONDS:
        listener().note(
            f"{stage}: {steps:,} steps to go, which will take about {in_words(steps * each)} here. "
            "If you stop it, the same command goes on from its last checkpoint."
        )


def _checkpoint_path(budget: Budget) -> Path | None:
    if budget.checkpoints is None or (budget.joint and not team.leads()):
        return None
    return budget.checkpoints / f"{derive_seed(budget.stage):x}.safetensors"


def _log(state: _Progress, losses: dict[str, Tensor], stage: str) -> None:
    for name, loss in losses.items():
        value = float(loss)
        if not math.isfinite(value):
            raise TrainingError(f"{stage}: the {name} loss diverged at step {state.done}. Try another --seed.")
        state.curves.setdefault(name, []).append(round(value, 4))
