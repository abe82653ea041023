"""The vibration methods as an imbalanced-learn sampler."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from imblearn.utils import check_sampling_strategy
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state

from flawsmith.data.windowing import windowed
from flawsmith.errors import InputError
from flawsmith.formats.arrays import from_arrays
from flawsmith.generators.model import fit_model
from flawsmith.training.budget import Budget
from flawsmith.training.device import seeded


class Oversampler(BaseEstimator):
    """Adds synthetic windows of the rare classes. `X` is (windows, samples) or (windows, channels, samples).

    `sampling_strategy` and `random_state` mean what they do in imbalanced-learn. `steps` bounds the training of
    the methods that learn. `transfer` also needs the `sample_rate`, and `rpm` given to `fit_resample`.
    """

    def __init__(
        self,
        method: str = "surrogate",
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        sample_rate: float | None = None,
        steps: int | None = None,
        preset: str = "quick",
    ) -> None:
        self.method, self.sampling_strategy, self.random_state = method, sampling_strategy, random_state
        self.sample_rate, self.steps, self.preset = sample_rate, steps, preset

    def fit(self, X: Any, y: Any) -> "Oversampler":
        if self.method == "auto":
            raise InputError("method='auto' needs the search of `augment`. Name a method, such as 'transfer'.")
        check_consistent_length(X, y)
        self.sampling_strategy_ = check_sampling_strategy(self.sampling_strategy, np.asarray(y), "over-sampling")
        return self

    def fit_resample(self, X: Any, y: Any, rpm: Any = None) -> tuple[Any, Any]:
        """The given windows, unchanged and first, and then the new ones."""
        windows, labels = check_array(X, allow_nd=True, dtype=(np.float64, np.float32)), np.asarray(y)
        if windows.ndim > 3 or (windows.ndim == 3 and windows.shape[1] >= windows.shape[2]):
            raise InputError(
                f"X has the shape {windows.shape}. Give (windows, samples) or (windows, channels, samples)."
            )
        wanted = {label: count for label, count in self.fit(windows, labels).sampling_strategy_.items() if count}
        more_windows = np.empty((len(windows) + sum(wanted.values()), *windows.shape[1:]), windows.dtype)
        more_windows[: len(windows)] = windows
        for row, made in enumerate(self._make(windows, labels, rpm, wanted) if wanted else (), len(windows)):
            more_windows[row] = made
        more_labels = np.concatenate([labels, np.repeat(np.array(list(wanted), labels.dtype), list(wanted.values()))])
        if hasattr(X, "columns"):
            more_windows = type(X)(more_windows, columns=X.columns)
        return more_windows, type(y)(more_labels, name=y.name) if hasattr(y, "name") else more_labels

    def _make(self, windows: np.ndarray, labels: np.ndarray, rpm: Any, wanted: dict[Any, int]) -> Iterator[np.ndarray]:
        seed = int(check_random_state(self.random_state).randint(2**31))
        names = {label: f"class {number}" for number, label in enumerate(Counter(labels.tolist()))}
        # The largest class that gets nothing stands for the healthy one.
        healthy = next((label for label, _ in Counter(labels.tolist()).most_common() if label not in wanted), None)
        used = np.flatnonzero([label in wanted or (label == healthy and self.method == "transfer") for label in labels])
        speeds = None if rpm is None else np.broadcast_to(rpm, len(labels))[used]
        good = names[healthy] if healthy is not None and self.method == "transfer" else None
        data = from_arrays(
            windows[used], [names[own] for own in labels[used].tolist()], None, good, self.sample_rate or 1.0, speeds
        )
        data = windowed(data, windows.shape[-1], self.sample_rate or 1.0)
        method: Any = fit_model(self.method, data, Budget(steps=self.steps), seed, self.preset).method
        rng = np.random.default_rng(seed)
        with seeded(seed, method.device), torch.no_grad():
            for label, count in wanted.items():
                yield from (wave.samples.T for wave in method.make(names[label], count, rng))
