"""`projected-gan`: a small class-conditional GAN for the picture, and a second one for its fine detail."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, ward
from torch import Tensor, nn

from flawsmith.data.images import ImageItem, ImageSet, thumbnails
from flawsmith.generators.base import Settings
from flawsmith.generators.detail import LARGEST_SIDE, Detailer
from flawsmith.generators.whole_image import WholeImageGan, looks_of, start_at_shades
from flawsmith.imaging.geometry import Size, within_area
from flawsmith.networks.styled import ByMode, StyledGenerator
from flawsmith.pretrained import frozen_stages
from flawsmith.training.budget import Budget
from flawsmith.training.device import has_gpu
from flawsmith.training.loop import Curves, train
from flawsmith.training.projected import BATCH, ProjectedLesson

PICTURE_SHARE, MODES, VARIETY = 0.75, 4, 10.0
# With few images, longer training only learns them by heart.
MAX_STEPS, MAX_DETAIL_STEPS = 8000, 3000
ON_A_GPU = {"breadth": 2, "batch": 32}


class ProjectedGan(WholeImageGan):
    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        modes, breadth = MODES * len(self.classes), settings.get("breadth", 1)
        self.styled = StyledGenerator(self.canvas, self.space.channels, modes, self.framing.fixed, breadth)
        self.generator = self.networks["generator"] = ByMode(self.styled, len(self.classes), MODES)
        self.detailer = None
        if math.prod(settings["size"]) > math.prod(self.canvas):
            self.detailer = self.networks["detailer"] = Detailer(self.space, self.canvas, self.classes)

    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        return super().resolve(data, given) | (ON_A_GPU if has_gpu() else {})

    @classmethod
    def canvas_side(cls, size: Size) -> int:
        return 64 if within_area(size, 320) == size else 80

    def fit(self, data: ImageSet, budget: Budget) -> dict[str, Curves]:
        part = budget.part("picture", PICTURE_SHARE if self.detailer else 1)
        views, labels = self.real_views(data, self._find_modes(data))
        start_at_shades(self.styled, views, labels)

        def forge(generator: nn.Module, rows: Tensor) -> tuple[Tensor, float]:
            return generator(labels[rows]), 0.0

        stages = frozen_stages(3, self.space.colours, self.device)
        # A generator that knows where it is can ignore its noise, and paint one picture for each mode.
        batch, variety = self.settings.get("batch", BATCH), VARIETY * self.framing.fixed
        lesson = ProjectedLesson(self.styled, forge, stages, views, labels, batch, variety)
        curves = {"picture": train(lesson, part, MAX_STEPS)}
        self.notice_collapse(views, labels // MODES)
        if self.detailer:
            detail = self.detailer.lesson(data, self.framing, self.device)
            curves["detail"] = train(detail, budget.part("detail"), MAX_DETAIL_STEPS)
        return curves

    def _find_modes(self, data: ImageSet) -> dict[ImageItem, int]:
        """Cluster each class by its look. Told the cluster, the generator can neither drop one nor blend two."""
        numbers: dict[ImageItem, int] = {}
        for number, label in enumerate(self.classes):
            items = data.by_class[label]
            pictures = thumbnails(items, self.space, self.canvas)
            down, across = (np.log(np.abs(np.diff(pictures, axis=axis)).mean((1, 2, 3)) + 1e-4) for axis in (1, 2))
            looks = np.column_stack([looks_of(pictures), np.log(pictures.std((1, 2, 3)) + 1e-3), 2 * (down - across)])
            modes = fcluster(ward(looks), min(MODES, len(items) // 2), "maxclust") - 1 if len(items) > 1 else [0]
            self.generator.shares[number] = torch.as_tensor(np.bincount(modes, minlength=MODES))
            numbers |= {item: MODES * number + int(mode) for item, mode in zip(items, modes, strict=True)}
        return numbers

    def enlarge(self, small: np.ndarray, likes: Sequence[ImageItem]) -> Sequence[np.ndarray]:
        if self.detailer is None:
            return list(small)
        return [self.detailer.enlarge(picture, like, self.device) for picture, like in zip(small, likes, strict=True)]

    @property
    def generated_size(self) -> Size:
        return within_area(tuple(self.settings["size"]), LARGEST_SIDE)
