"""The networks of the VAE-GAN paper, on FFT magnitudes.

The paper trains one model for each class. Here they are the groups of one network, which share no weight and
no statistic, so that a step trains them all. A batch is (count, models × channels, bins).
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

DOUBLINGS = 4


class GroupedLinear(nn.Module):
    """(count, models × inputs) to (count, models × outputs)."""

    def __init__(self, models: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter((2 * torch.rand(models, inputs, outputs) - 1) / math.sqrt(inputs))
        self.bias = nn.Parameter(torch.zeros(models, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        by_model = values.reshape(len(values), *self.weight.shape[:2]).transpose(0, 1)
        return torch.baddbmm(self.bias, by_model, self.weight).transpose(0, 1).flatten(1)


class Doubling(nn.ConvTranspose2d):
    """A transposed convolution, computed as a plain one for the even and the odd outputs, which is far faster."""

    def __init__(self, inputs: int, outputs: int, groups: int) -> None:
        super().__init__(inputs, outputs, (1, 4), (1, 2), (0, 1), groups=groups)

    def forward(self, values: Tensor) -> Tensor:  # type: ignore[override]
        taps = F.pad(self.weight[:, :, 0].unflatten(0, (self.groups, -1)).transpose(1, 2), (1, 1)).flip(3)
        weight = torch.stack([taps[..., 1::2], taps[..., ::2]], 2).flatten(0, 2)[:, :, None]
        bias = None if self.bias is None else self.bias.repeat_interleave(2)
        phases = F.conv2d(values, weight, bias, padding=(0, 1), groups=self.groups)
        return (
            phases[:, :, 0]
            .transpose(1, 2)
            .unflatten(2, (-1, 2))
            .transpose(2, 3)
            .flatten(1, 2)
            .transpose(1, 2)[:, :, None]
        )


class SpectrumEncoder(nn.Module):
    """Three dense layers, to the mean and log variance of a latent: each (count, models, latent)."""

    def __init__(self, models: int, channels: int, bins: int, hidden: int, latent: int) -> None:
        super().__init__()
        self.models = models
        self.layers = nn.Sequential(
            GroupedLinear(models, channels * bins, hidden),
            nn.ReLU(),
            GroupedLinear(models, hidden, hidden // 2),
            nn.ReLU(),
            GroupedLinear(models, hidden // 2, 2 * latent),
        )

    def forward(self, spectra: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_variance = self.layers(spectra.flatten(1)).float().unflatten(1, (self.models, 2, -1)).unbind(2)
        return mean, log_variance.clamp(-10, 10)


class SpectrumGenerator(nn.Module):
    """Five transposed convolutions. The first, on a latent of length one, is a dense layer."""

    def __init__(self, models: int, channels: int, bins: int, widths: Sequence[int], latent: int) -> None:
        super().__init__()
        self.bins, self.start = bins, (models * widths[0], 1, math.ceil(bins / 2**DOUBLINGS))
        self.first = GroupedLinear(models, latent, widths[0] * self.start[2])
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(models * width for width in (*widths, channels)):
            doubling = Doubling(inputs, outputs, models)
            layers += [nn.BatchNorm2d(inputs), nn.ReLU(), doubling]
        self.layers = nn.Sequential(*layers)

    def forward(self, latents: Tensor) -> Tensor:
        start = self.first(latents.flatten(1)).unflatten(1, self.start)
        return self.layers(_as_rows(start))[:, :, 0, : self.bins].float()


class SpectrumCritic(nn.Module):
    """Four convolutions and two dense layers. Gives (count, models) logits, and the last convolution's features."""

    def __init__(self, models: int, channels: int, bins: int, widths: Sequence[int], hidden: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(models * width for width in (channels, *widths)):
            halving = nn.Conv2d(inputs, outputs, (1, 4), (1, 2), (0, 1), groups=models)
            layers += [halving, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers)
        features = widths[-1] * (bins >> DOUBLINGS)
        self.head = nn.Sequential(
            GroupedLinear(models, features, hidden), nn.LeakyReLU(0.2), GroupedLinear(models, hidden, 1)
        )

    def forward(self, spectra: Tensor) -> tuple[Tensor, Tensor]:
        features = self.layers(_as_rows(spectra[:, :, None])).flatten(1)
        return self.head(features).float(), features.float()


class FaultCnn(nn.Module):
    """The paper's classifier: three stages of convolution and pooling, and two dense layers."""

    def __init__(self, channels: int, bins: int, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, kernel, stride in ((channels, 16, 9, 2), (16, 32, 5, 1), (32, 32, 5, 1)):
            convolution = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2))
            layers += [convolution, nn.MaxPool2d((1, 2), ceil_mode=True), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.body = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * math.ceil(bins / 16), 64), nn.ReLU())
        self.head = nn.Linear(64, classes)

    def features(self, spectra: Tensor) -> Tensor:
        return self.body(_as_rows(spectra[:, :, None]))

    def forward(self, spectra: Tensor) -> Tensor:
        return self.head(self.features(spectra)).float()


def _as_rows(values: Tensor) -> Tensor:
    """One-row images with the channels last have much faster kernels than 1-D signals."""
    return values.contiguous(memory_format=torch.channels_last)
