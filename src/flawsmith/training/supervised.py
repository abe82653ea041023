"""Ordinary supervised training, and the online augmentation that users' trainers apply."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from flawsmith.training.device import fast_precision
from flawsmith.training.lesson import Lesson, descend


class SupervisedLesson(Lesson):
    """`loss` draws a batch and scores the network on it."""

    def __init__(self, network: nn.Module, loss: Callable[[], Tensor], rate: float, device: torch.device) -> None:
        super().__init__(device)
        self.network, self.loss = network, loss
        self.optimiser = self.adam(network.parameters(), rate, weight_decay=0.02)

    def step(self) -> dict[str, Tensor]:
        with fast_precision(self.device):
            loss = self.loss()
        return {"loss": descend(self.optimiser, loss)}


def shifted_and_flipped(images: Tensor, flips: Sequence[int], reach: float) -> Tensor:
    """Each image moves by up to `reach` of its side, mirrored at the edge, and may flip along the `flips` axes."""
    count = len(images)
    for axis, side in enumerate(images.shape[2:]):
        places = torch.arange(side, device=images.device).expand(count, side)
        if axis in flips:
            places = torch.where(torch.rand(count, 1, device=images.device) < 0.5, side - 1 - places, places)
        most = int(reach * side)
        places = (places + torch.randint(-most, most + 1, (count, 1), device=images.device)).abs()
        places = torch.minimum(places, 2 * (side - 1) - places)
        index = places[:, None, :, None] if axis == 0 else places[:, None, None, :]
        images = images.gather(2 + axis, index.expand(images.shape))
    return images


def relit(images: Tensor, strength: float = 0.2) -> Tensor:
    contrast, brightness = strength * (2 * torch.rand(2, len(images), 1, 1, 1, device=images.device) - 1)
    return torch.addcmul(brightness, images, 1 + contrast)
