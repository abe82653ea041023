"""Teaches SRCNN on real images and their reduced copies, so that it can follow any generator."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from flawsmith.data.images import ImageSet, thumbnails
from flawsmith.imaging.geometry import Size
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.networks.srcnn import halved
from flawsmith.training.device import to_batch
from flawsmith.training.lesson import Lesson, descend

SRCNN_STEPS, BATCH, RATE, LAST_RATE = 300, 3, 1e-3, 1e-4
IMAGES, CROP = 120, 48


class SuperResolution(Lesson):
    """`size` is that of the doubled images, so its sides are even."""

    recordable = False

    def __init__(self, network: nn.Module, data: ImageSet, space: PixelSpace, size: Size, device: torch.device) -> None:
        super().__init__(device)
        self.network, items = network, data.at_most(max(2, IMAGES // len(data.classes))).items
        self.images = to_batch(thumbnails(items, space, size), device)
        self.optimiser = self.adam(network.get_submodule("body").parameters(), RATE)
        self.optimiser.add_param_group({"params": list(network.get_submodule("last").parameters()), "lr": LAST_RATE})

    def step(self) -> dict[str, Tensor]:
        sharp = torch.cat([_crop(self.images[row, None]) for row in torch.randint(len(self.images), (BATCH,))])
        # In thousandths, since the curves keep four decimals.
        return {"MSE × 1000": 1000 * descend(self.optimiser, F.mse_loss(self.network(halved(sharp)), sharp))}


def _crop(image: Tensor) -> Tensor:
    top, left = (int(torch.randint(max(1, side - CROP + 1), ())) for side in image.shape[2:])
    return image[..., top : top + CROP, left : left + CROP]
