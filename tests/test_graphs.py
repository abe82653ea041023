"""Training steps as CUDA graphs. What makes a step fit for recording is tested on any machine."""

from collections import defaultdict
from functools import partial

import pytest
import torch
from annotated_samples import write_layout
from samples import write_class_folders
from signal_samples import write_bearings
from torch.utils._python_dispatch import TorchDispatchMode

import flawsmith
from flawsmith.api.loading import training_part
from flawsmith.generators.model import fit_model
from flawsmith.judges.registry import JUDGES
from flawsmith.networks.penalised import ready_for_penalty
from flawsmith.selection.judging import Judging
from flawsmith.training import loop
from flawsmith.training.budget import Budget
from flawsmith.training.lesson import Lesson

GANS = ["projected-gan", "fitted-wgan", "cbam-dcgan", "acgan", "sagan", "began", "wgan", "defect-gan", "vae-gan"]
RECORDED = [*GANS, "detail", "classifier", "diagnoser"]
READ_ON_THE_HOST = {"_local_scalar_dense", "nonzero", "masked_select", "_unique2", "lift_fresh"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """By what is trained on it."""
    root = tmp_path_factory.mktemp("graphs")
    write_layout(root / "labelled", "voc")
    signals = training_part(flawsmith.load(write_bearings(root / "bearings")), 512)
    return defaultdict(
        partial(flawsmith.load, write_class_folders(root / "parts")),
        {"vae-gan": signals, "diagnoser": signals, "defect-gan": flawsmith.load(root / "labelled")},
        detail=flawsmith.load(write_class_folders(root / "large", 2, size=(96, 96))),
    )


def lesson_after(steps, data, name, monkeypatch, **settings):
    lessons, built = [], Lesson.__init__
    with monkeypatch.context() as patch:
        patch.setattr(Lesson, "__init__", lambda own, device: (built(own, device), lessons.append(own))[0])
        if name in JUDGES:
            Judging(JUDGES[name], 0).train(data[name], [], 0, Budget(steps=steps))
        else:
            fit_model(name.replace("detail", GANS[0]), data[name], Budget(steps=steps), 0, overrides=settings)
    return lessons[-1]


class Kernels(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.calls.append((function.__name__.partition(".")[0], [getattr(own, "shape", None) for own in args]))
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("method", RECORDED)
def test_a_step_always_launches_the_same_kernels_and_waits_for_none(data, method, monkeypatch):
    lesson = lesson_after(2, data, method, monkeypatch).train()
    # These two check their input on a CPU only.
    monkeypatch.setattr(torch.nn.functional, "one_hot", lambda own, count: torch.eye(count, device=own.device)[own])
    for optimiser in lesson.optimisers:
        monkeypatch.setattr(optimiser, "step", lambda: None)
    for lesson.due in (True, False):
        with Kernels() as first:
            lesson.step()
        with Kernels() as second:
            lesson.step()
        assert len(first.calls) > 100
        assert first.calls == second.calls
        assert not READ_ON_THE_HOST & {name for name, _ in first.calls}


@pytest.mark.parametrize(("method", "canvas"), [("wgan-gp", [32, 32]), ("cbam-dcgan", [27, 30])])
def test_the_penalty_of_a_gpu_gives_the_gradients_of_a_plain_one(data, method, canvas, monkeypatch):
    monkeypatch.setattr("flawsmith.training.adversarial.ready_for_penalty", lambda _: None)
    monkeypatch.setattr("flawsmith.training.device.fast_dtype", lambda _: torch.float32)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    lesson, gradients = lesson_after(2, data, method, monkeypatch, guided=False, canvas=canvas), []
    monkeypatch.setattr(lesson.critic_optimiser, "step", lambda: None)
    for lesson.joins_penalty in (False, True):
        if lesson.joins_penalty:
            ready_for_penalty(lesson.critic)
        torch.manual_seed(0)
        lesson.due = True
        lesson._teach_critic(lesson.views[:4], lesson.views[-4:], lesson.labels[:4])
        gradients.append(torch.cat([own.grad.flatten() for own in lesson.critic.parameters()]))
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[0].norm()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("method", RECORDED)
def test_a_replayed_step_has_the_gradients_of_a_plain_one(data, method, monkeypatch):
    def plain(lesson):
        recorded(lesson)  # the same optimisers
        return lesson.step

    def gradients_and_weights():
        # Thirteen steps end on a replay of the graph with the lazy penalty.
        trained = [own for group in lesson_after(13, data, method, monkeypatch).groups for own in group["params"]]
        return [torch.cat([part(own).flatten() for own in trained]) for part in (lambda p: p.grad, lambda p: p.data)]

    recorded, replayed = loop.recorded, gradients_and_weights()
    monkeypatch.setattr(loop, "recorded", plain)
    for ours, theirs in zip(replayed, gradients_and_weights(), strict=True):
        assert (ours - theirs).norm() < 1e-4 * theirs.norm()
