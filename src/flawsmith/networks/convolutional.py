"""The DCGAN family: strided convolutions down, transposed convolutions up (Radford et al.)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from flawsmith.networks.attention import BasicBlock, Cbam, SelfAttention
from flawsmith.networks.noise import Grain, Noise

FIELD_CODE, AUTOENCODER_CODE = 32, 64
NORMS: dict[str, Callable[[int], nn.Module]] = {
    "batch": nn.BatchNorm2d,
    "layer": lambda width: nn.GroupNorm(1, width),
    "spectral": nn.Identity,
}


@dataclass(frozen=True, kw_only=True)
class Design:
    """The shape of a generator and its critic. The defaults are the textbook DCGAN's."""

    canvas: Sequence[int]
    channels: int
    class_count: int
    widths: Sequence[int]  # the generator doubles its grid once for each
    critic_widths: Sequence[int] = ()  # by default, the generator's in reverse
    latent: int = 100  # 0 for a field of noise as large as the canvas
    residual: bool = False
    attention: bool = False
    self_attention: bool = False
    norm: Literal["batch", "layer", "spectral"] = "batch"  # the critic's; spectral norm covers the generator too
    dropout: Sequence[float] = ()  # after each of the critic's first layers
    # How the critic uses the class: in its last layer, as planes beside the image, or as a second task.
    conditioning: Literal["projection", "planes", "auxiliary"] = "projection"
    autoencoder: bool = False
    guided: bool = False  # its second critic needs each class to start at its own shade
    grain: bool = False  # an aid: fresh noise in each of the generator's layers

    def blocks(self, width: int, norm: Callable[[int], nn.Module]) -> list[nn.Module]:
        if self.residual:
            return [BasicBlock(width, self.attention, norm)]
        return [Cbam(width)] if self.attention else []


class ConvGenerator(nn.Module):
    """Maps class numbers to images of the canvas."""

    shades: Tensor

    def __init__(self, design: Design, noise: Noise) -> None:
        super().__init__()
        self.design, self.noise = design, noise
        widths, factor = design.widths, 2 ** len(design.widths)
        rows, columns = (math.ceil(side / factor) for side in design.canvas)
        self.noise_shape = (design.latent,) if design.latent else (1, factor * rows, factor * columns)
        grid = (widths[0], rows, columns)
        layers: list[nn.Module] = (
            [nn.Linear(design.latent + design.class_count, math.prod(grid)), nn.Unflatten(1, grid)]
            if design.latent
            else [nn.Conv2d(2 * FIELD_CODE + design.class_count, widths[0], 3, padding=1)]
        )
        self.field = None if design.latent else nn.Conv2d(1, FIELD_CODE, factor, factor)
        for depth, (inputs, outputs) in enumerate(zip(widths, (*widths[1:], design.channels), strict=True)):
            layers += [
                nn.BatchNorm2d(inputs),
                *[Grain(inputs)][: design.grain],
                nn.ReLU(),
                *design.blocks(inputs, nn.BatchNorm2d),
            ]
            if design.self_attention and depth == len(widths) - 2:
                layers.append(SelfAttention(inputs))
            layers.append(nn.ConvTranspose2d(inputs, outputs, 4, 2, 1))
        self.layers = nn.Sequential(*layers, nn.Tanh())
        self.register_buffer("shades", torch.zeros(design.class_count, design.channels), persistent=design.guided)
        _start(self, design)
        if self.field:
            nn.init.normal_(self.field.weight, std=1 / factor)  # so that the code is as loud as the noise

    def forward(self, labels: Tensor) -> Tensor:
        noise, one_hot = self.noise(labels, self.noise_shape), F.one_hot(labels, self.design.class_count)
        if self.field:
            code = self.field(noise)
            # Every place also sees the whole field, or nothing could vary the image as a whole.
            whole = code.sum((2, 3)) / math.sqrt(math.prod(code.shape[2:]))
            inputs = _with_planes(code, torch.cat([whole, one_hot * math.sqrt(FIELD_CODE / 4)], 1))
        else:
            inputs = torch.cat([noise, one_hot * math.sqrt(self.design.latent / 4)], 1)
        images = self.layers[-1](self.layers[:-1](inputs) + self.shades[labels, :, None, None])
        return images[..., : self.design.canvas[0], : self.design.canvas[1]].float()


class ConvCritic(nn.Module):
    """Gives a linear score for each image, high for real, and a logit for each class.

    As an autoencoder (Berthelot et al.), its score is minus the error with which it rebuilds the image.
    """

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design, norm = design, NORMS[design.norm]
        # It stops at two cells a side, since a small canvas learns nothing through a map of one.
        widths = list(design.critic_widths or design.widths[::-1])[: int(math.log2(min(design.canvas))) - 1]
        first = design.channels + design.class_count * (design.conditioning == "planes")
        layers: list[nn.Module] = []
        for depth, (inputs, outputs) in enumerate(zip((first, *widths), widths, strict=False)):
            layers += design.blocks(inputs, norm) if depth else []
            layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), *[norm(outputs)][:depth], nn.LeakyReLU(0.2)]
            layers += [nn.Dropout(chance) for chance in design.dropout[depth : depth + 1] if chance]
            if design.self_attention and depth == 1:
                layers.append(SelfAttention(outputs))
        self.layers = nn.Sequential(*layers, nn.Flatten())
        features = widths[-1] * math.prod(side >> len(widths) for side in design.canvas)
        self.score = nn.Linear(features, (AUTOENCODER_CODE if design.autoencoder else 1) + design.class_count)
        _start(self, design)
        self.decoder = _decoder(design, widths[::-1]) if design.autoencoder else None

    def forward(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        design, one_hot = self.design, F.one_hot(labels, self.design.class_count)
        inputs = _with_planes(images, one_hot) if design.conditioning == "planes" else images
        outputs = self.score(self.layers(inputs.contiguous(memory_format=torch.channels_last))).float()
        code, logits = outputs[:, : -design.class_count], outputs[:, -design.class_count :]
        if self.decoder:
            rebuilt = self.decoder(code)[..., : design.canvas[0], : design.canvas[1]]
            return -(rebuilt - images).abs().mean((1, 2, 3)), logits
        return code[:, 0] + (logits * one_hot).sum(1) * (design.conditioning == "projection"), logits


def _decoder(design: Design, widths: Sequence[int]) -> nn.Module:
    grid = (widths[0], *(math.ceil(side / 2 ** len(widths)) for side in design.canvas))
    layers: list[nn.Module] = [nn.Linear(AUTOENCODER_CODE, math.prod(grid)), nn.Unflatten(1, grid)]
    for inputs, outputs in zip(widths, (*widths[1:], design.channels), strict=True):
        layers += [nn.ELU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)]
    return nn.Sequential(*layers)


def _with_planes(features: Tensor, values: Tensor) -> Tensor:
    planes = values.to(features.dtype)[..., None, None].expand(-1, -1, *features.shape[2:])
    return torch.cat([features, planes], 1).contiguous(memory_format=torch.channels_last)


def _start(network: nn.Module, design: Design) -> None:
    for module in list(network.modules()):
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.normal_(module.weight, std=0.02)
            if design.norm == "spectral":
                spectral_norm(module)
