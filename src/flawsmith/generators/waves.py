"""What all methods for vibration share. Each sample is one unbroken window in a file of its own, so it has no joins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from flawsmith.data.signals import SignalItem, SignalSet
from flawsmith.generators.base import Method
from flawsmith.seeds import random_stream


@dataclass(frozen=True)
class Wave:
    samples: np.ndarray  # (window, channels), in the user's units
    sources: tuple[SignalItem, ...]
    rpm: float | None = None  # if it differs from the first source's


class WaveMethod(Method):
    def make(self, label: str, count: int, rng: np.random.Generator) -> list[Wave]:
        raise NotImplementedError

    def sample(self, label: str, count: int, seed: int, onto: SignalSet | None) -> Iterator[SignalItem]:
        for wave in self.make(label, count, random_stream(seed)):
            first, *others = wave.sources
            yield first.made(wave.samples, wave.rpm or first.rpm, *others)


def waves_of(windows: Iterable[np.ndarray], sources: list[SignalItem]) -> list[Wave]:
    return [Wave(window, (source,)) for window, source in zip(windows, sources, strict=True)]
