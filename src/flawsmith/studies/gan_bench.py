"""Trains image GANs for equal steps, and scores their samples against held-out images."""

import itertools
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from flawsmith import team
from flawsmith.data.images import ImageSet, thumbnails
from flawsmith.data.splits import Split, cross_validation
from flawsmith.errors import InputError
from flawsmith.generators.base import Settings
from flawsmith.generators.conv_gan import ConvGan
from flawsmith.generators.model import build_method, resolve_settings
from flawsmith.imaging.geometry import Size, resize
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.metrics.distribution import frechet_distance, kernel_distance, squared_distances
from flawsmith.metrics.features import embed_pictures
from flawsmith.metrics.pairs import psnr, ssim
from flawsmith.report.pictures import strip_uri
from flawsmith.seeds import derive_seed
from flawsmith.studies.notebook import Notebook
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device, seeded
from flawsmith.training.pace import time_steps

SHOWN, FEWEST_STEPS = 12, 8
# The feature network, and the images on either side of a FID.
SCORING = {"quick": ("resnet18", 180), "paper": ("inception-v3", 600)}
FID_NOISE = 0.1  # the share by which one seed's FID may be off

Scores = dict[str, Any]


@dataclass(frozen=True)
class Arm:
    method: str
    settings: Settings = field(default_factory=dict)
    # The shares of its training after which it is scored.
    scored_at: Sequence[float] = (1.0,)


def train_and_held(data: ImageSet, test: ImageSet | None, seed: int) -> Split:
    """Without `test`, a third of the parts is held out. A class with a single part always trains."""
    if test:
        return Split(data, test)
    if not (folds := [fold for fold in cross_validation(data, 3, seed) if fold.held.defects]):
        raise InputError(f"{data.where}: every class shows a single part. Add a second part, or give --test.")
    return folds[0]


def whole_images(data: ImageSet, test: ImageSet | None, most: int, seed: int) -> Split:
    """Each image in its main class, and no more training images than the paper had."""

    def by_main_class(own: ImageSet) -> ImageSet:
        return replace(own, task="classes", items=tuple(replace(item, present=frozenset()) for item in own.items))

    whole = by_main_class(data)
    split = train_and_held(whole, test and by_main_class(test), seed)
    return Split(split.train.at_most(max(2, most // sum(map(bool, whole.counts.values())))), split.held)


class GanBench:
    """All pictures are compared at `size`, as the networks made them: nothing restores or sharpens them."""

    def __init__(self, notebook: Notebook, split: Split, space: PixelSpace, size: Size) -> None:
        self.notebook, self.train, self.space, self.size = notebook, split.train, space, size
        self.network, most = SCORING[notebook.preset]
        self.classes = [label for label, count in split.train.counts.items() if count]
        self.per_class = max(2, min(most, len(split.held)) // len(self.classes))
        self.held = split.held.at_most(self.per_class)

    def equal_steps(self, arms: Mapping[str, Arm], share: float, published: int) -> int:
        """The steps for which all `arms` together take `share` of the time left, or else the `published` ones."""

        def planned() -> dict[str, float]:
            # The members of a team take the arms in turns.
            load = math.ceil(len(arms) / team.size()) / len(arms)
            each, starting = (load * np.sum([self._timed(arm) for arm in arms.values()], 0)).tolist()
            scoring = starting + load * self._seconds_a_score() * sum(len(arm.scored_at) for arm in arms.values())
            seconds = share * self.notebook.budget.seconds_left - scoring
            steps = published if math.isinf(seconds) else min(published, max(FEWEST_STEPS, int(seconds / each)))
            return {"steps": steps, "seconds": steps * each + scoring}

        plan = self.notebook.once("steps", planned)
        self.notebook.announce(plan["seconds"])
        return plan["steps"]

    def run(self, arms: Mapping[str, Arm], steps: int) -> dict[str, dict[str, Any]]:
        """Each arm's loss `curves`, and its `scores` at each of its moments."""
        return self.notebook.arms({name: partial(self._trained, name, arm, steps) for name, arm in arms.items()})

    def _trained(self, name: str, arm: Arm, steps: int) -> dict[str, Any]:
        moments = sorted({max(1, round(share * steps)) for share in arm.scored_at})

        def look(step: int) -> Scores:
            return self.notebook.arm(f"{name}/{step}", lambda: self.score(gan) | {"step": step})

        with seeded(derive_seed(self.notebook.seed, "fit"), best_device()):
            gan = self._build(arm)
            budget = Budget(steps=steps, stage=name, checkpoints=self.notebook.kept)
            curves = gan.fit(self.train, budget, lambda step: look(step) if step in moments else None)
        result = {"curves": curves, "scores": [look(step) for step in moments]}
        return result | ({"bicubic": self.score(gan, doubled=False)} if gan.doubles else {})

    def score(self, gan: ConvGan, doubled: bool = True) -> Scores:
        made = gan.canvases(self.classes * self.per_class, derive_seed(self.notebook.seed, "look"), doubled)
        pictures = np.stack([resize(own, self.size).clip(0, 1) for own in made])
        return self._compare(pictures, np.tile(np.arange(len(self.classes)), self.per_class))

    @cached_property
    def floor(self) -> Scores:
        """What the training images themselves score."""
        ranks = itertools.zip_longest(*self.train.at_most(self.per_class).by_class.values())
        items = [item for rank in ranks for item in rank if item]
        labels = np.array([self.classes.index(item.label) for item in items])
        return self._compare(thumbnails(items, self.space, self.size), labels)

    @property
    def caption(self) -> str:
        return (
            f"FID and KID are on {self.network} features of {self.per_class * len(self.classes)} samples and "
            f"{len(self.held)} held-out images at {self.size[1]}×{self.size[0]} pixels, so they do not compare with "
            "the paper's values. Lower is better."
        )

    def _compare(self, pictures: np.ndarray, labels: np.ndarray) -> Scores:
        real, known, real_labels = self._real
        made = embed_pictures(pictures, self.network, self.space)
        nearest = (squared_distances(made, known) + 1e12 * (labels[:, None] != real_labels)).argmin(1)
        return {
            "fid": frechet_distance(known, made),
            "kid": kernel_distance(known, made),
            "psnr": float(np.mean(list(map(psnr, pictures, real[nearest])))),
            "ssim": float(np.mean(list(map(ssim, pictures, real[nearest])))),
            "picture": strip_uri(pictures[:SHOWN, ..., : self.space.colours]),
        }

    @cached_property
    def _real(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        pictures = thumbnails(self.held.items, self.space, self.size)
        numbers = [self.classes.index(item.label) if item.label in self.classes else -1 for item in self.held.items]
        return pictures, embed_pictures(pictures, self.network, self.space), np.array(numbers)

    def _build(self, arm: Arm) -> ConvGan:
        settings = resolve_settings(arm.method, self.train, self.notebook.preset, arm.settings)
        return cast(ConvGan, build_method(arm.method, self.train, settings))

    def _timed(self, arm: Arm) -> tuple[float, float]:
        """The seconds for a step, and for all that comes before the first."""
        return time_steps(lambda budget, watch: self._build(arm).fit(self.train, budget, watch))

    def _seconds_a_score(self) -> float:
        _, began, _ = self._real, time.monotonic(), self.floor
        return time.monotonic() - began


def claim_lower_fid(notebook: Notebook, text: str, ours: float, theirs: float, rival: str) -> None:
    notebook.claim(text, theirs - ours, FID_NOISE * theirs, f"FID {ours:.1f}, against {theirs:.1f} for {rival}")
