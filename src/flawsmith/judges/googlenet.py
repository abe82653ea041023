"""GoogLeNet from random weights, as the ACGAN paper trains it."""

import torch
from torch import Tensor, nn

from flawsmith.data.images import ImageSet
from flawsmith.judges.base import Settings
from flawsmith.judges.classifier import Classifier


class GoogLeNetJudge(Classifier):
    name = "googlenet"
    description = "GoogLeNet trained from scratch, with flips, shifts and relighting"
    full_steps = 300
    network_name = "GoogLeNet"

    @classmethod
    def resolve(cls, real: ImageSet) -> Settings:
        return super().resolve(real) | {"size": [64, 64]}

    def build(self) -> nn.Module:
        return _GoogLeNet(self.space.channels, len(self.classes))


class _GoogLeNet(nn.Module):
    def __init__(self, channels: int, classes: int) -> None:
        from torchvision.models import GoogLeNet  # slow to import

        super().__init__()
        self.body = GoogLeNet(classes, aux_logits=False, init_weights=False)
        self.body.conv1.conv = nn.Conv2d(channels, 64, 7, 2, 3, bias=False)

    def forward(self, images: Tensor) -> Tensor:
        return self.body(images.contiguous(memory_format=torch.channels_last)).float()
