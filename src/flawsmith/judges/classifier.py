"""The judge for class folders: a small CNN from scratch, beside a linear model on pretrained features."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from flawsmith.data.images import ImageItem, ImageSet, pixel_space, survey, thumbnails, typical_size
from flawsmith.imaging.framing import Framing
from flawsmith.imaging.geometry import within_area
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.judges.base import Judge, Settings
from flawsmith.judges.linear import LinearModel
from flawsmith.metrics.classification import Classified
from flawsmith.metrics.features import embed
from flawsmith.networks.small_cnn import SmallCnn
from flawsmith.training.budget import Budget
from flawsmith.training.device import fast_precision, to_batch
from flawsmith.training.lesson import BalancedDraw
from flawsmith.training.loop import Curves, Watcher, train
from flawsmith.training.supervised import SupervisedLesson, relit, shifted_and_flipped

SIDE, BATCH, RATE, CHUNK = 72, 32, 3e-3, 256
FEATURES, FEATURE_COUNT = "resnet18", 512
SECOND_MODELS = ("linear model on ResNet-18 features", "both together, as predict uses them")


class Classifier(Judge):
    name = "classifier"
    metric = "mean per-class accuracy"
    description = "a small CNN trained from scratch, with flips, shifts and relighting"
    full_steps = 400
    guards = SECOND_MODELS[:1]
    network_name = "small CNN"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.space = PixelSpace(**settings["space"])
        self.cnn = self.networks["cnn"] = self.build()
        self.linear = self.networks["linear"] = LinearModel(FEATURE_COUNT, len(self.classes))
        self.place()

    @classmethod
    def resolve(cls, real: ImageSet) -> Settings:
        return {
            "classes": real.classes,
            "space": asdict(pixel_space(real.items)),
            "flips": Framing.of(survey(real.items)).flips,
            "size": [max(16, side) for side in within_area(typical_size(real.items), SIDE)],
        }

    def build(self) -> nn.Module:
        return SmallCnn(self.space.channels, len(self.classes))

    @classmethod
    def prepare(cls, items: Sequence[ImageItem], settings: Settings) -> None:
        embed(items, FEATURES, PixelSpace(**settings["space"]))

    def fit(self, data: ImageSet, budget: Budget) -> Curves:
        self.linear.fit(embed(data.items, FEATURES, self.space), self._numbers(data.items))
        return self.fit_network(data, budget)

    def fit_network(self, data: ImageSet, budget: Budget, watch: Watcher | None = None) -> Curves:
        images, labels = self._images(data.items), torch.as_tensor(self._numbers(data.items), device=self.device)
        draw = BalancedDraw(labels)

        def loss() -> Tensor:
            rows = draw(self.settings.get("batch", BATCH))
            seen = images[rows]
            if self.settings.get("augments", True):
                seen = relit(shifted_and_flipped(seen, self.settings["flips"], 0.06))
            return F.cross_entropy(self.cnn(seen), labels[rows])

        return train(SupervisedLesson(self.cnn, loss, RATE, self.device), budget, self.full_steps, watch)

    @torch.no_grad()
    def network_accuracy(self, data: ImageSet) -> float:
        """The mean per-class accuracy of the network alone. A training that is under way is not disturbed."""
        training, truth = self.cnn.training, self._numbers(data.items)
        with fast_precision(self.device):
            logits = torch.cat([self.cnn.eval()(part) for part in self._images(data.items).split(BATCH)])
        self.cnn.train(training)
        right = logits.argmax(1).cpu().numpy() == truth
        return float(np.mean([right[truth == number].mean() for number in np.unique(truth)]))

    def examine(self, data: ImageSet) -> Classified:
        tallies = np.eye(len(self.classes))[self._chances(data.items).argmax(2)]
        return Classified(
            data.items, self.classes, self._numbers(data.items), tallies, (self.network_name, *SECOND_MODELS)
        )

    def predict(self, data: ImageSet) -> Iterator[dict[str, Any]]:
        for item, chances in zip(data.items, self._chances(data.items)[:, -1], strict=True):
            yield {"file": item.name, "class": self.classes[chances.argmax()], "confidence": float(chances.max())}

    @torch.no_grad()
    def _chances(self, items: Sequence[ImageItem]) -> np.ndarray:
        """(items, models, classes)."""
        parts = []
        for start in range(0, len(items), CHUNK):
            chunk = items[start : start + CHUNK]
            cnn = self.cnn(self._images(chunk)).softmax(1).cpu().numpy()
            linear = self.linear.chances(embed(chunk, FEATURES, self.space))
            parts.append(np.stack([cnn, linear, (cnn + linear) / 2], 1))
        return np.concatenate(parts)

    def _images(self, items: Sequence[ImageItem]) -> Tensor:
        return to_batch(thumbnails(items, self.space, tuple(self.settings["size"])), self.device)

    def _numbers(self, items: Sequence[ImageItem]) -> np.ndarray:
        return np.array([self.classes.index(item.label) for item in items])
