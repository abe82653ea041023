"""`projected-gan`: a small class-conditional GAN for the picture, and a second one for its fine detail."""

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.generators.base import Settings
from flawsmith.generators.detail import LARGEST_SIDE, Detailer
from flawsmith.generators.whole_image import WholeImageGan
from flawsmith.imaging.geometry import Size, within_area
from flawsmith.networks.styled import StyledGenerator
from flawsmith.pretrained import frozen_stages
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device
from flawsmith.training.loop import Curves, train
from flawsmith.training.projected import ProjectedLesson

PICTURE_SHARE = 0.75
# With few images, longer training only learns them by heart.
MAX_STEPS, MAX_DETAIL_STEPS = 8000, 3000


class ProjectedGan(WholeImageGan):
    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.networks["generator"] = StyledGenerator(
            self.canvas, self.space.channels, len(self.classes), self.framing.fixed
        )
        self.detailer = None
        if math.prod(settings["size"]) > math.prod(self.canvas):
            self.detailer = self.networks["detailer"] = Detailer(self.space, self.canvas, self.classes)

    @classmethod
    def canvas_side(cls, size: Size) -> int:
        if best_device().type == "cuda":
            return 128
        return 64 if within_area(size, 320) == size else 80

    def fit(self, data: ImageSet, budget: Budget) -> dict[str, Curves]:
        part = budget.part("picture", PICTURE_SHARE if self.detailer else 1)
        views, labels = self.real_views(data)

        def forge(generator: nn.Module, rows: Tensor) -> tuple[Tensor, float]:
            return generator(labels[rows]), 0.0

        stages = frozen_stages(3, self.space.colours, self.device)
        lesson = ProjectedLesson(self.networks["generator"], forge, stages, views, labels)
        curves = {"picture": train(lesson, part, MAX_STEPS)}
        if self.detailer:
            detail = self.detailer.lesson(data, self.framing, self.device)
            curves["detail"] = train(detail, budget.part("detail"), MAX_DETAIL_STEPS)
        return curves

    def enlarge(self, small: np.ndarray, likes: Sequence[ImageItem]) -> Sequence[np.ndarray]:
        if self.detailer is None:
            return list(small)
        return [self.detailer.enlarge(picture, like, self.device) for picture, like in zip(small, likes, strict=True)]

    @property
    def generated_size(self) -> Size:
        return within_area(tuple(self.settings["size"]), LARGEST_SIDE)
