"""The judge for vibration: the focal-loss CNN, beside a linear model on band and envelope features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from flawsmith.data.signals import SignalItem, SignalSet
from flawsmith.judges.base import Judge, Settings
from flawsmith.judges.linear import LinearModel
from flawsmith.metrics.classification import Diagnosed
from flawsmith.networks.spectral import FaultCnn
from flawsmith.training.budget import Budget
from flawsmith.training.device import fast_precision
from flawsmith.training.lesson import BalancedDraw
from flawsmith.training.loop import Curves, train
from flawsmith.training.losses import focal_loss
from flawsmith.training.supervised import SupervisedLesson
from flawsmith.vibration.spectra import magnitudes_and_features

MODELS = ("focal-loss CNN", "linear model on band and envelope features", "both together, as predict uses them")
CHUNK_SAMPLES, CHUNK_WINDOWS = 2**20, 256


class Diagnoser(Judge):
    name = "diagnoser"
    kind = "signals"
    metric = "macro F1"
    description = "the focal-loss CNN on the FFT magnitudes of windows without gain and offset"
    full_steps = 300
    guards = MODELS[1:2]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.cnn = self.networks["cnn"] = FaultCnn(len(settings["channels"]), settings["bins"], len(self.classes))
        self.linear = self.networks["linear"] = LinearModel(settings["features"], len(self.classes))
        self.place()

    @classmethod
    def resolve(cls, real: SignalSet) -> Settings:
        first = real.items[0]
        spectra, features = magnitudes_and_features(first.windows()[:1])
        shapes = {"channels": first.channels, "bins": spectra.shape[1], "features": features.shape[1]}
        training = {"batch": 48, "rate": 1e-3, "gamma": 2.0, "balanced": True, "decays": True}
        return {"classes": real.classes, "window": first.window, "sample_rate": first.rate, **shapes, **training}

    def fit(self, data: SignalSet, budget: Budget) -> Curves:
        spectra, features = (np.concatenate(part) for part in zip(*self._seen(data.items), strict=True))
        numbers = np.repeat(
            [self.classes.index(item.label) for item in data.items], [item.amount for item in data.items]
        )
        self.linear.fit(features, numbers)
        inputs, labels = self._tensor(spectra), torch.as_tensor(numbers, device=self.device)
        draw = BalancedDraw(labels if self.settings["balanced"] else torch.zeros_like(labels))

        def loss() -> Tensor:
            rows = draw(self.settings["batch"])
            return focal_loss(self.cnn(inputs[rows]), labels[rows], self.settings["gamma"])

        lesson = SupervisedLesson(self.cnn, loss, self.settings["rate"], self.device)
        lesson.decays = self.settings["decays"]
        return train(lesson, budget, self.full_steps)

    def examine(self, data: SignalSet) -> Diagnosed:
        named = np.concatenate([self._chances(*seen).argmax(2) for seen in self._seen(data.items)])
        starts = np.cumsum([0, *(item.amount for item in data.items)])[:-1]
        tallies = np.add.reduceat(np.eye(len(self.classes))[named], starts)
        return Diagnosed(
            data.items, self.classes, np.array([self.classes.index(i.label) for i in data.items]), tallies, MODELS
        )

    def predict(self, data: SignalSet) -> Iterator[dict[str, Any]]:
        for item in data.items:
            chances = np.concatenate(
                [self._chances(*magnitudes_and_features(part))[:, -1] for part in self._stream(item)]
            )
            window, rate, overall = self.settings["window"], self.settings["sample_rate"], chances.mean(0)
            windows = [
                {"start": number * window / (rate or 1), "class": self.classes[best], "confidence": round(sure, 4)}
                for number, (best, sure) in enumerate(zip(chances.argmax(1), chances.max(1).tolist(), strict=True))
            ]
            yield {
                "file": item.name,
                "class": self.classes[overall.argmax()],
                "confidence": float(overall.max()),
                "windows": windows,
            }

    @torch.no_grad()
    def learned_features(self, data: SignalSet) -> np.ndarray:
        """What the CNN's last layer sees of each window."""
        return (
            torch.cat([self.cnn.features(self._tensor(spectra)) for spectra, _ in self._seen(data.items)]).cpu().numpy()
        )

    def _stream(self, item: SignalItem) -> Iterator[np.ndarray]:
        """A recording of any length as windows at the model's rate, a few at a time."""
        window, rate, channels = (self.settings[key] for key in ("window", "sample_rate", "channels"))
        item = replace(item.with_channels(channels), window=window, rate=rate)
        if not item.amount:
            item.check()
        step = window * self._chunk
        for start in range(0, item.amount * window, step):
            samples = item.read(start, min(start + step, item.amount * window))
            if not start or not np.isfinite(samples).all():
                item.part(start, start + len(samples)).check()
            yield samples.reshape(-1, window, len(channels))

    def _seen(self, items: Sequence[SignalItem]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        windows = np.concatenate([item.windows() for item in items])
        return (
            magnitudes_and_features(windows[start : start + self._chunk])
            for start in range(0, len(windows), self._chunk)
        )

    @property
    def _chunk(self) -> int:
        return max(1, min(CHUNK_WINDOWS, CHUNK_SAMPLES // self.settings["window"]))

    @torch.no_grad()
    def _chances(self, spectra: np.ndarray, features: np.ndarray) -> np.ndarray:
        """(windows, models, classes)."""
        with fast_precision(self.device):
            cnn = self.cnn(self._tensor(spectra)).softmax(1).cpu().numpy()
        linear = self.linear.chances(features)
        return np.stack([cnn, linear, (cnn + linear) / 2], 1)

    def _tensor(self, spectra: np.ndarray) -> Tensor:
        return torch.as_tensor(spectra, dtype=torch.float32, device=self.device).transpose(1, 2)
