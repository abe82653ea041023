"""Blocks that keep the size and the channels of their input: residual, CBAM and self-attention."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

REDUCTION = 8


class Cbam(nn.Module):
    """Weighs the channels, and then the places (Woo et al.; eqs. 2 to 5 of the tyre paper)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(2, width // REDUCTION)
        self.channels = nn.Sequential(nn.Linear(width, hidden, False), nn.ReLU(), nn.Linear(hidden, width, False))
        self.places = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        pooled = torch.stack([features.mean((2, 3)), F.adaptive_max_pool2d(features, 1).flatten(1)])
        features = features * self.channels(pooled).sum(0).sigmoid()[..., None, None]
        summary = torch.stack([features.mean(1), features.max(1).values], -1).permute(0, 3, 1, 2)
        return features * self.places(summary).sigmoid()


class BasicBlock(nn.Module):
    """Two convolutions and then CBAM, added to the input."""

    def __init__(self, width: int, attention: bool, norm: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1, bias=False),
            norm(width),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=1, bias=False),
            norm(width),
            *([Cbam(width)] if attention else []),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class SelfAttention(nn.Module):
    """Every place looks at every other (Zhang et al.). It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sizes = [max(2, width // REDUCTION)] * 2 + [width // 2]
        self.ask, self.answer = nn.Conv2d(width, sum(self.sizes), 1), nn.Conv2d(width // 2, width, 1)
        self.gain = nn.Parameter(torch.zeros(1))

    def forward(self, features: Tensor) -> Tensor:
        queries, keys, values = self.ask(features).flatten(2).split(self.sizes, 1)
        seen = values @ (queries.mT @ keys).softmax(-1).mT
        return features + self.gain.to(features.dtype) * self.answer(seen.unflatten(2, features.shape[2:]))
