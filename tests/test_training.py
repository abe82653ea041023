import time

import pytest
import torch
from torch import nn

from flawsmith.errors import InputError, TrainingError
from flawsmith.training import loop
from flawsmith.training.budget import Budget, parse_seconds
from flawsmith.training.device import best_device, seeded
from flawsmith.training.lesson import Averaged, BalancedDraw
from flawsmith.training.supervised import SupervisedLesson, shifted_and_flipped


def trained(budget, before_step=lambda: None, scale=1.0):
    device = best_device()
    with seeded(0, device):
        network = nn.Conv2d(2, 2, 3).to(device, memory_format=torch.channels_last)

        def loss():
            before_step()
            return scale * (network(torch.randn(4, 2, 5, 5, device=device)).float() - 1).square().mean()

        loop.train(SupervisedLesson(network, loss, 0.01, device), budget)
    return network.weight


def test_a_timed_run_is_repeated_exactly_from_its_ledger():
    trained(Budget(steps=2))
    timed = Budget(time.monotonic() + 0.3)
    first = trained(timed)
    assert torch.equal(first, trained(Budget(ledger=dict(timed.ledger))))


def test_a_timed_run_equals_one_with_its_step_count(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    timed = Budget(30.0)
    first = trained(timed, lambda: now.__setitem__(0, now[0] + 1))
    assert timed.ledger[""] == [30, 30]
    assert torch.equal(first, trained(Budget(steps=30)))


def test_a_machine_that_slows_down_still_stops_at_the_deadline(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    trained(Budget(30.0), lambda: now.__setitem__(0, now[0] + (1 if now[0] < 15 else 5)))
    assert now[0] == 30


def test_an_interrupted_run_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    calls = []

    def interrupt():
        calls.append(None)
        if len(calls) == 14:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(Budget(steps=20, checkpoints=tmp_path), interrupt)
    resumed = trained(Budget(steps=20, checkpoints=tmp_path), interrupt)
    assert len(calls) == 21
    assert torch.equal(resumed, trained(Budget(steps=20)))


def test_divergence_is_noticed():
    with pytest.raises(TrainingError, match="diverged"):
        trained(Budget(steps=5), scale=float("nan"))


def test_the_average_follows_its_closed_form():
    network = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(network.weight)
    averaged = Averaged(network, 0.9)
    nn.init.ones_(averaged.live.weight)
    for _ in range(7):
        averaged.update()
    assert network.weight.item() == pytest.approx(1 - 0.9**7)


def test_rare_classes_are_drawn_as_often_as_common_ones():
    torch.manual_seed(0)
    labels = torch.tensor([2] * 97 + [0] * 3)
    rows = BalancedDraw(labels)(20_000)
    assert (labels[rows] == 0).float().mean() == pytest.approx(0.5, abs=0.02)
    assert len(rows.unique()) == 100


def test_flips_keep_to_the_allowed_axes():
    torch.manual_seed(0)
    image = torch.arange(12.0).reshape(1, 1, 3, 4)
    seen = {tuple(one.flatten().tolist()) for one in shifted_and_flipped(image.expand(40, -1, -1, -1), [1], 0)}
    assert seen == {tuple(one.flatten().tolist()) for one in (image, image.flip(3))}


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("90s", 90), ("5M", 300), ("1h 30min", 5400), (2.5, 2.5)])
def test_durations(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5m", "0", "5ms", "1,5m"])
def test_bad_durations(text):
    with pytest.raises(InputError, match="--time"):
        parse_seconds(text)
