"""The DCGAN family: strided convolutions down, transposed convolutions up (Radford et al.)."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class ConvGenerator(nn.Module):
    """Doubles a small grid once for each of `widths`."""

    def __init__(self, size: tuple[int, int], channels: int, classes: int, latent: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.size, self.classes, self.latent = size, classes, latent
        grid = (widths[0], *(math.ceil(side / 2 ** len(widths)) for side in size))
        layers: list[nn.Module] = [nn.Linear(latent + classes, math.prod(grid)), nn.Unflatten(1, grid)]
        for inputs, outputs in zip(widths, (*widths[1:], channels), strict=True):
            layers += [nn.BatchNorm2d(inputs), nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)]
        self.layers = nn.Sequential(*layers, nn.Tanh())
        self.apply(_dcgan_start)

    def forward(self, labels: Tensor) -> Tensor:
        noise = torch.randn(len(labels), self.latent, device=labels.device)
        inputs = torch.cat([noise, F.one_hot(labels, self.classes) * math.sqrt(self.latent / 4)], 1)
        return self.layers(inputs)[..., : self.size[0], : self.size[1]].float()


class ConvCritic(nn.Module):
    """Halves the image once for each of `widths`, and gives a linear score for each class."""

    def __init__(self, size: tuple[int, int], channels: int, classes: int, widths: Sequence[int]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for depth, (inputs, outputs) in enumerate(zip((channels, *widths), widths, strict=False)):
            layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), *[nn.BatchNorm2d(outputs)][:depth], nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers, nn.Flatten())
        self.score = nn.Linear(widths[-1] * math.prod(side >> len(widths) for side in size), 1 + classes)
        self.apply(_dcgan_start)

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        scores = self.score(self.layers(images)).float()
        return scores[:, 0] + (scores[:, 1:] * F.one_hot(labels, scores.shape[1] - 1)).sum(1)


def _dcgan_start(module: nn.Module) -> None:
    if isinstance(module, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
        nn.init.normal_(module.weight, std=0.02)
