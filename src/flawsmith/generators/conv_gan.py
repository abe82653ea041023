"""The published GANs and their baselines. Each is a set of settings for this one class."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, fields
from typing import TypeVar

import numpy as np
import torch

from flawsmith.data.images import ImageItem, ImageSet, survey
from flawsmith.errors import InputError
from flawsmith.generators.base import Settings
from flawsmith.generators.super_resolution import SRCNN_STEPS, SuperResolution
from flawsmith.generators.whole_image import SMALLEST_CANVAS, WholeImageGan, start_at_shades
from flawsmith.imaging.geometry import Size
from flawsmith.imaging.laws import Law, fit_laws, histogram_of
from flawsmith.imaging.pixel_space import PixelSpace, grey
from flawsmith.imaging.preparation import around_defect, cleaned
from flawsmith.imaging.samplers import draw_levels
from flawsmith.networks.convolutional import NORMS, ConvCritic, ConvGenerator, Design
from flawsmith.networks.noise import Noise, PooledNoise, UniformNoise
from flawsmith.networks.srcnn import Srcnn
from flawsmith.pretrained import frozen_stages
from flawsmith.seeds import random_stream
from flawsmith.training.adversarial import LOSSES, AdversarialLesson, Schedule
from flawsmith.training.budget import Budget
from flawsmith.training.device import from_batch, seeded, to_batch
from flawsmith.training.loop import Curves, Watcher, train

Picked = TypeVar("Picked", Design, Schedule)

POOL, CHUNK = 2**16, 32
OWN_SETTINGS = ("side", "epochs", "noise", "spread", "srcnn", "halves", "windows", "smoothing", "smallest_crop")
CHOICES: dict[str, Collection[str]] = {
    "noise": ("normal", "uniform", "fitted"),
    "smoothing": ("bilateral", "gaussian"),
    "optimiser": ("adam", "rmsprop"),
    "conditioning": ("projection", "planes", "auxiliary"),
    "loss": LOSSES,
    "norm": NORMS,
}
SRCNN_SHARE = 0.1  # of the time, at most


class ConvGan(WholeImageGan):
    """Its settings are the fields of `Design` and `Schedule`, and those that `published.py` explains."""

    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.design = _picked(Design, settings | {"channels": self.space.channels, "class_count": len(self.classes)})
        self.schedule = _picked(Schedule, settings)
        self.networks["generator"] = ConvGenerator(self.design, self._noise())
        self.doubles = settings.get("srcnn", False) and math.prod(settings["size"]) > math.prod(self.canvas)
        if self.doubles:
            self.networks["srcnn"] = Srcnn(self.space.channels)

    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        found = super().resolve(data, given)
        _refuse_unknown(given, {*found, *OWN_SETTINGS, *(own.name for own in (*fields(Design), *fields(Schedule)))})
        size, canvas = found["size"], found["canvas"]
        if given.get("srcnn") and (given.get("halves") or math.prod(size) > math.prod(canvas)):
            halves = (math.ceil(side / 2) for side in size)
            found["canvas"] = [max(SMALLEST_CANVAS, min(sides)) for sides in zip(canvas, halves, strict=True)]
        if given.get("noise") == "fitted":
            space = PixelSpace(**(found | given)["space"])
            histograms = (grey_histogram(data.by_class[label], space) for label in found["classes"])
            found["laws"] = [asdict(fit_laws(histogram)[0]) for histogram in histograms]
        if "epochs" in given:
            found["steps"] = given["epochs"] * math.ceil(len(data) / given["batch"])
        if given.get("loss") == "wasserstein" and given.get("penalty"):
            found["norm"] = "layer"  # batch norm would mix the images whose gradients are penalised one by one
        return found

    def fit(self, data: ImageSet, budget: Budget, watch: Watcher | None = None) -> dict[str, Curves]:
        curves = {}
        if self.doubles:
            lesson = SuperResolution(self.networks["srcnn"], data, self.space, self.generated_size, self.device)
            curves["srcnn"] = train(lesson, budget.part("srcnn", SRCNN_SHARE).at_most(SRCNN_STEPS), SRCNN_STEPS)
        critic = ConvCritic(self.design).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        guide = frozen_stages(3, self.space.colours, self.device) if self.schedule.guided else None
        generator, (views, labels) = self.networks["generator"], self.real_views(data)
        if guide:
            start_at_shades(generator, views, labels)
        contest = AdversarialLesson(generator, critic, views, labels, self.schedule, guide)
        curves = {"picture": train(contest, budget.part("picture"), self.schedule.steps, watch)} | curves
        generator.eval()
        self.notice_collapse(views, labels)
        return curves

    def view(self, item: ImageItem, rng: np.random.Generator, smallest: float) -> np.ndarray:
        if "windows" not in self.settings:
            return super().view(item, rng, smallest)
        unit = cleaned(self.space.to_unit(item.covering(self.canvas)), self.settings["smoothing"])
        if smallest == 1:
            return self.framing.flip(unit, rng)
        boxes = np.reshape([defect.box for defect in item.defects], (-1, 4)) / (item.size[::-1] * 2)
        share = 1.0 if self.framing.fixed else rng.uniform(*self.settings["windows"])
        return around_defect(unit, boxes, share, self.framing, rng)

    def enlarge(self, small: np.ndarray, likes: Sequence[ImageItem]) -> Sequence[np.ndarray]:
        return list(from_batch(self.networks["srcnn"](to_batch(small, self.device))) if self.doubles else small)

    def canvases(self, labels: Sequence[str], seed: int, doubled: bool = True) -> list[np.ndarray]:
        """Pictures just as the networks make them. A training that is under way is not disturbed."""
        generator, pictures = self.networks["generator"], []
        training, numbers = generator.training, torch.tensor(list(map(self.classes.index, labels)), device=self.device)
        with seeded(seed, self.device), torch.no_grad():
            for part in numbers.split(CHUNK):
                small = from_batch(generator.eval()(part))
                pictures += list(self.enlarge(small, []) if doubled else small)
        generator.train(training)
        return pictures

    @property
    def generated_size(self) -> Size:
        return (2 * self.canvas[0], 2 * self.canvas[1]) if self.doubles else self.canvas

    def _noise(self) -> Noise:
        if "laws" not in self.settings:
            return UniformNoise() if self.settings.get("noise") == "uniform" else Noise()
        levels = np.stack([draw_levels(Law(**law), POOL, random_stream("noise")) for law in self.settings["laws"]])
        return PooledNoise(torch.tensor(levels).float(), self.settings.get("spread", 1.0))


def grey_histogram(items: Sequence[ImageItem], space: PixelSpace) -> np.ndarray:
    return np.sum([histogram_of(grey(space.to_unit(preview))) for preview in survey(items)], 0)


def _refuse_unknown(given: Settings, known: set[str]) -> None:
    for name, value in given.items():
        if name not in known:
            raise InputError(f"settings: {name!r} is unknown. Choose from: {', '.join(sorted(known))}.")
        if name in CHOICES and value not in CHOICES[name]:
            raise InputError(f"settings: {name} cannot be {value!r}. Choose from: {', '.join(CHOICES[name])}.")


def _picked(kind: type[Picked], settings: Settings) -> Picked:
    return kind(**{field.name: settings[field.name] for field in fields(kind) if field.name in settings})
