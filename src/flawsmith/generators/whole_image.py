"""What all GANs on whole images share: a small canvas, views of the real images, and the way to full size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from flawsmith.data.images import ImageItem, ImageSet, pixel_space, survey, thumbnails, typical_size
from flawsmith.generators.base import Method, Settings
from flawsmith.generators.collapse import SAMPLES, has_collapsed
from flawsmith.generators.finishing import finish
from flawsmith.imaging.framing import Framing
from flawsmith.imaging.geometry import Size, resize, within_area
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.imaging.sharpness import band_levels
from flawsmith.imaging.texture import restore_texture
from flawsmith.parallel import thread_map
from flawsmith.seeds import random_stream
from flawsmith.training.device import from_batch, to_batch

SMALLEST_CANVAS = 16
VIEW_PIXELS, VIEWS_PER_IMAGE = 2400 * 64**2, 24
# A class with this many images has enough variety without crops, which would shift its scale.
PLENTY = 100


class WholeImageGan(Method):
    """Subclasses put a `generator` in `networks` that maps class numbers to images of `canvas`."""

    learns = True

    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.space, self.framing = PixelSpace(**settings["space"]), Framing(**settings["framing"])
        self.canvas: Size = tuple(settings["canvas"])
        self.classes: list[str] = settings["classes"]

    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        size = typical_size(data.items)
        side = given.get("side") or cls.canvas_side(size)
        # A size just above the canvas is cheaper to generate than to enlarge.
        canvas = size if within_area(size, side * 5 // 4) == size else within_area(size, side)
        return {
            "classes": [label for label, count in data.counts.items() if count],
            "space": asdict(pixel_space(data.items)),
            "framing": asdict(Framing.of(survey(data.items))),
            "size": size,
            "canvas": [max(SMALLEST_CANVAS, length) for length in canvas],
        }

    @classmethod
    def canvas_side(cls, size: Size) -> int:
        return 64

    def real_views(self, data: ImageSet, numbers: Mapping[ImageItem, int] | None = None) -> tuple[Tensor, Tensor]:
        """Flips and crops of the real images on the canvas, each with its image's number: by default, its class's."""
        per_class = max(8, VIEW_PIXELS // (self.canvas[0] * self.canvas[1] * len(self.classes)))
        views, labels = [], []
        for number, label in enumerate(self.classes):
            items, rng = data.by_class[label], random_stream("views", label)
            smallest = self.settings.get("smallest_crop", 1.0 if len(items) >= PLENTY else 0.8)
            for index in np.resize(rng.permutation(len(items)), min(per_class, VIEWS_PER_IMAGE * len(items))):
                views.append(resize(self.view(items[index], rng, smallest), self.canvas))
                labels.append(numbers[items[index]] if numbers else number)
        return to_batch(np.stack(views), self.device), torch.tensor(labels, device=self.device)

    def view(self, item: ImageItem, rng: np.random.Generator, smallest: float) -> np.ndarray:
        return self.space.to_unit(self.framing.vary(item.covering(self.canvas), rng, smallest))

    def sample(self, label: str, count: int, seed: int, onto: ImageSet | None) -> Iterator[ImageItem]:
        labels = torch.full((count,), self.classes.index(label), device=self.device)
        small = from_batch(self.networks["generator"](labels)).clip(0, 1)
        distances = ((looks_of(small)[:, None] - self._example_looks[label]) ** 2).sum(2)
        likes = [self.examples.by_class[label][index] for index in distances.argmin(1)]
        pictures = self.enlarge(small, likes)

        def full_size(index: int) -> ImageItem:
            real = self.space.to_unit(likes[index].pixels())
            return finish(restore_texture(pictures[index], real, random_stream(seed, index)), likes[index], self.space)

        return thread_map(full_size, range(count))

    @torch.no_grad()
    def notice_collapse(self, views: Tensor, classes: Tensor) -> None:
        """Pictures are compared without their grain, which varies even after a collapse."""

        def collapsed(number: int) -> bool:
            made = self.networks["generator"](torch.full((SAMPLES,), number, device=self.device))
            return has_collapsed(F.avg_pool2d(made, 4), F.avg_pool2d(views[classes == number], 4))

        self.settings["collapsed"] = [label for number, label in enumerate(self.classes) if collapsed(number)]

    def enlarge(self, small: np.ndarray, likes: Sequence[ImageItem]) -> Sequence[np.ndarray]:
        """The generated pictures, as large as the networks can make them."""
        return list(small)

    @property
    def generated_size(self) -> Size:
        return self.canvas

    def notes(self) -> list[str]:
        (height, width), (full_height, full_width) = self.generated_size, self.settings["size"]
        if height * width >= full_height * full_width:
            return []
        return [
            f"The images are generated at {width}×{height} pixels. The finer detail, up to {full_width}×{full_height}, "
            "is restored from the texture of the most similar real image."
        ]

    @cached_property
    def _example_looks(self) -> dict[str, np.ndarray]:
        by_class = self.examples.by_class
        return {label: looks_of(thumbnails(by_class[label], self.space, self.canvas)) for label in self.classes}


def start_at_shades(generator: nn.Module, views: Tensor, labels: Tensor) -> None:
    """Begin at each class's mean colour, to which a critic on pretrained features is nearly blind."""
    for label in labels.unique():
        generator.get_buffer("shades")[label] = views[labels == label].mean((0, 2, 3)).clamp(-0.9, 0.9).atanh()


def looks_of(pictures: np.ndarray) -> np.ndarray:
    """Brightness, contrast and grain: what decides which real image lends a sample its detail."""
    grain = np.log([band_levels(picture) for picture in pictures])
    return np.hstack([4 * pictures.mean((1, 2)), 4 * pictures.std((1, 2)), grain])
