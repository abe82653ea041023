"""The noise that a generator starts from."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Noise(nn.Module):
    """Maps class numbers to one array of `shape` each. This one is standard normal."""

    def forward(self, labels: Tensor, shape: Sequence[int]) -> Tensor:
        return torch.randn(len(labels), *shape, device=labels.device)


class UniformNoise(Noise):
    def forward(self, labels: Tensor, shape: Sequence[int]) -> Tensor:
        return 2 * torch.rand(len(labels), *shape, device=labels.device) - 1


class PooledNoise(Noise):
    """Draws from a row of ready samples for each class, standardised over all the rows together.

    `spread` then scales each row about its own mean.
    """

    pools: Tensor

    def __init__(self, pools: Tensor, spread: float = 1.0) -> None:
        super().__init__()
        pools = (pools - pools.mean()) / (pools.std() + 1e-6)
        mean = pools.mean(1, keepdim=True)
        self.register_buffer("pools", mean + spread * (pools - mean), persistent=False)

    def forward(self, labels: Tensor, shape: Sequence[int]) -> Tensor:
        places = torch.randint(self.pools.shape[1], (len(labels), math.prod(shape)), device=labels.device)
        return self.pools[labels[:, None], places].reshape(-1, *shape)


class Grain(nn.Module):
    """Adds noise at every place, so that a texture need not be squeezed out of the latent (Karras et al.)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.strength = nn.Parameter(0.3 * torch.randn(width, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        return torch.addcmul(features, torch.randn_like(features[:, :1]), self.strength.to(features.dtype))
