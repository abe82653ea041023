"""A critic of small heads on frozen ResNet stages and on the raw pixels (after Sauer et al., Projected GANs)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

# ImageNet's mean and spread, on our scale of -1 to 1.
IMAGENET_MEAN, IMAGENET_STD = (-0.03, -0.088, -0.188), (0.458, 0.448, 0.45)


class ImageNetInput(nn.Module):
    """The first `colours` channels of an image, as a pretrained network expects them."""

    mean: Tensor
    std: Tensor

    def __init__(self, colours: int) -> None:
        super().__init__()
        self.colours = colours
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN)[:, None, None], persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD)[:, None, None], persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return ((images[:, : self.colours] - self.mean) / self.std).contiguous(memory_format=torch.channels_last)


class FrozenStages(nn.Module):
    """Gives the pixels, folded 4×4 into channels, and then the output of each stage."""

    def __init__(self, stages: Sequence[nn.Module], colours: int) -> None:
        super().__init__()
        self.input, self.stages = ImageNetInput(colours), nn.ModuleList(stages)

    def forward(self, images: Tensor) -> list[Tensor]:
        images = images.to(self.input.mean.dtype)
        height, width = (side // 4 * 4 for side in images.shape[2:])
        levels = [F.pixel_unshuffle(images[..., :height, :width], 4).contiguous(memory_format=torch.channels_last)]
        features = self.input(images)
        for stage in self.stages:
            features = stage(features)
            levels.append(features)
        return levels


class _Head(nn.Module):
    """Scores each patch of one level, with a projection on the class."""

    mean: Tensor
    scale: Tensor

    def __init__(self, real: Tensor, classes: int, width: int) -> None:
        super().__init__()
        std, mean = torch.std_mean(real[:: max(1, len(real) // 256)].float(), (0, 2, 3), keepdim=True)
        self.register_buffer("mean", mean.to(real.dtype))
        self.register_buffer("scale", (1 / (std + 0.1 * std.mean() + 1e-4)).to(real.dtype))
        stride = 2 if real.shape[2] * real.shape[3] > 100 else 1
        self.first = spectral_norm(nn.Conv2d(real.shape[1], width, 3, stride, 1))
        # oneDNN's bfloat16 gradients are garbage for a stride of 2 on a single column.
        self.second = spectral_norm(nn.Conv2d(width, width, 3, 2 if real.shape[3] > stride else 1, 1))
        self.shared = nn.Parameter(torch.randn(width) / width**0.5)
        self.by_class = nn.Parameter(torch.zeros(classes, width))

    def forward(self, level: Tensor, one_hot: Tensor) -> Tensor:
        hidden = F.leaky_relu(self.first((level - self.mean) * self.scale), 0.2)
        hidden = F.leaky_relu(self.second(hidden), 0.2)
        return (hidden * (self.shared + one_hot @ self.by_class)[:, :, None, None]).sum(1).float()


class ProjectedCritic(nn.Module):
    """One head for each level that `FrozenStages` gives, standardised on the `real` levels."""

    def __init__(self, real: Sequence[Tensor], classes: int, width: int) -> None:
        super().__init__()
        self.classes = classes
        self.heads = nn.ModuleList(_Head(level, classes, width) for level in real)

    def forward(self, levels: Sequence[Tensor], labels: Tensor) -> list[Tensor]:
        one_hot = F.one_hot(labels, self.classes).float()
        return [head(level, one_hot) for head, level in zip(self.heads, levels, strict=True)]
