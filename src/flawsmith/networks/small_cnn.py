"""A classifier small enough to train from scratch in seconds."""

from itertools import pairwise

import torch
from torch import Tensor, nn

WIDTHS = (16, 32, 48, 96)


class SmallCnn(nn.Module):
    """Pools by both mean and maximum, since a defect may fill the image or be one spot in it."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((channels, *WIDTHS)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.body, self.head = nn.Sequential(*layers), nn.Linear(2 * WIDTHS[-1], classes)

    def forward(self, images: Tensor) -> Tensor:
        features = self.body(images.contiguous(memory_format=torch.channels_last))
        return self.head(torch.cat([features.mean((2, 3)), features.amax((2, 3)) / 4], 1)).float()
