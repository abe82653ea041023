"""What the training loop needs to know about the thing that it trains."""

import copy
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn


class Lesson(nn.Module):
    """Networks, their optimisers and one training step."""

    decays = True  # whether the learning rates fall to zero over the second half
    # Whether `step` never reads a tensor on the host, and always launches the same kernels for the same `due`.
    recordable = True
    lazy_every, due = 1, True  # the loop sets `due` on one step in so many

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device = device
        self.optimisers: list[torch.optim.Optimizer] = []

    @property
    def groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.optimisers for group in optimiser.param_groups]

    def step(self) -> dict[str, Tensor]:
        """Update the networks once, and return the losses by name."""
        raise NotImplementedError

    def adam(
        self,
        parameters: Iterable[Tensor],
        rate: float,
        betas: tuple[float, float] = (0.9, 0.999),
        weight_decay: float = 0.0,
    ) -> torch.optim.Optimizer:
        optimiser = torch.optim.AdamW(parameters, rate, betas, weight_decay=weight_decay, fused=True)
        self.optimisers.append(optimiser)
        return optimiser


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> Tensor:
    """One update of the optimiser's own parameters; no other gradient is computed."""
    descend_together({optimiser: loss})
    return loss.detach()


def descend_together(losses: dict[torch.optim.Optimizer, Tensor]) -> None:
    """Several updates from one forward pass: all the gradients first, and then all the steps."""
    for number, (optimiser, loss) in enumerate(losses.items(), 1):
        optimiser.zero_grad()
        own = [parameter for group in optimiser.param_groups for parameter in group["params"]]
        loss.backward(inputs=own, retain_graph=number < len(losses))
    for optimiser in losses:
        optimiser.step()


class Averaged(nn.Module):
    """Trains a copy of a network, and keeps the network itself at the copy's exponential moving average."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        super().__init__()
        self.average, self.live, self.decay = network, copy.deepcopy(network), decay

    @torch.no_grad()
    def update(self) -> None:
        torch._foreach_lerp_(list(self.average.parameters()), list(self.live.parameters()), 1 - self.decay)
        for kept, current in zip(self.average.buffers(), self.live.buffers(), strict=True):
            kept.copy_(current)


class BalancedDraw(nn.Module):
    """Random row numbers, with every class equally likely."""

    def __init__(self, labels: Tensor) -> None:
        super().__init__()
        counts = labels.bincount()
        present = counts > 0
        self.order, self.counts = labels.argsort(stable=True), counts[present]
        self.starts = (counts.cumsum(0) - counts)[present]

    def forward(self, count: int, pairs: bool = False) -> Tensor:
        """With `pairs`, the second half repeats the classes of the first."""
        classes = torch.randint(len(self.counts), (count,), device=self.order.device)
        classes = classes[: count // 2].repeat(3)[:count] if pairs else classes
        within = torch.randint(2**30, (count,), device=self.order.device) % self.counts[classes]
        return self.order[self.starts[classes] + within]
