"""A pretrained ResNet with a light head that answers at every place of the image."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from flawsmith.networks.projected import ImageNetInput


class DenseNetwork(nn.Module):
    """Joins the last two of `stages`, and answers at the stride of the finer. The first stage stays frozen."""

    def __init__(self, stages: Sequence[nn.Module], colours: int, outputs: int, width: int) -> None:
        super().__init__()
        self.input, self.stages = ImageNetInput(colours), nn.ModuleList(stages)
        self.stages.requires_grad_(True)[0].requires_grad_(False)
        coarse = 32 * 2 ** len(stages)
        self.stride = 2 ** len(stages)
        self.head = nn.ModuleDict(
            {
                "fine": nn.Sequential(nn.Conv2d(coarse // 2, width, 1), nn.BatchNorm2d(width)),
                "coarse": nn.Sequential(nn.Conv2d(coarse, width, 3, padding=1), nn.BatchNorm2d(width)),
                "joined": nn.Sequential(
                    nn.ReLU(), nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()
                ),
                "output": nn.Conv2d(width, outputs, 1),
            }
        )

    def forward(self, images: Tensor) -> Tensor:
        levels = [self.input(images)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        fine = self.head["fine"](levels[-2])
        coarse = F.interpolate(self.head["coarse"](levels[-1]), scale_factor=2.0)[..., : fine.shape[2], : fine.shape[3]]
        return self.head["output"](self.head["joined"](fine + coarse)).float()
