"""SRCNN (Dong et al.): bicubic doubling, and then convolutions of 9, 1 and 5 pixels."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Srcnn(nn.Module):
    """It learns what bicubic doubling lacks. From nothing, a few hundred steps would not even match that."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        first = nn.Conv2d(channels, 64, 9, padding=4, padding_mode="replicate")
        self.body = nn.Sequential(first, nn.ReLU(), nn.Conv2d(64, 32, 1), nn.ReLU())
        self.last = nn.Conv2d(32, channels, 5, padding=2, padding_mode="replicate")
        with torch.no_grad():
            first.weight -= first.weight.mean((2, 3), keepdim=True)  # edges matter, and brightness does not
            first.weight *= 8
        for parameter in (self.last.weight, self.last.bias, first.bias):
            nn.init.zeros_(parameter)  # type: ignore[arg-type]

    def forward(self, small: Tensor) -> Tensor:
        blurry = F.interpolate(small, scale_factor=2.0, mode="bicubic")
        return blurry + self.last(self.body(blurry)).float()


def halved(images: Tensor) -> Tensor:
    """The paper's strided convolution (eq. 8), with a fixed low-pass kernel."""
    return F.avg_pool2d(images, 2)
