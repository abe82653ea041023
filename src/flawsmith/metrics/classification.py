"""Scores of a classifier, from confusion matrices."""

from dataclasses import dataclass

import numpy as np

from flawsmith.metrics.evidence import Evidence, class_mean, ratio


@dataclass(frozen=True)
class Classified(Evidence):
    """`tallies` is (items, models, classes): how often each model named each class. The first model is the judge."""

    truth: np.ndarray
    tallies: np.ndarray
    models: tuple[str, ...]

    def per_class(self, weights: np.ndarray) -> np.ndarray:
        return self.recall(weights, 0)

    def second_scores(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return {name: class_mean(self.recall(weights, model)) for model, name in enumerate(self.models) if model}

    def confusion(self) -> np.ndarray:
        return self._one_hot.T @ self.tallies[:, 0]

    def recall(self, weights: np.ndarray, model: int) -> np.ndarray:
        hits, present, _ = self._counts(weights, model)
        return ratio(hits, present)

    def f1(self, weights: np.ndarray, model: int) -> np.ndarray:
        hits, present, named = self._counts(weights, model)
        return ratio(2 * hits, (present + named) * (present > 0))

    def _counts(self, weights: np.ndarray, model: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tallies, truth = self.tallies[:, model], self._one_hot
        return weights @ (tallies * truth), weights @ (tallies.sum(1, keepdims=True) * truth), weights @ tallies

    @property
    def _one_hot(self) -> np.ndarray:
        return np.eye(len(self.classes))[self.truth]


@dataclass(frozen=True)
class Diagnosed(Classified):
    """Windows tallied by recording, and scored by F1."""

    def per_class(self, weights: np.ndarray) -> np.ndarray:
        return self.f1(weights, 0)

    def second_scores(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        others = {name: class_mean(self.f1(weights, model)) for model, name in enumerate(self.models) if model}
        return {"recall": class_mean(self.recall(weights, 0)), **others}
