"""`recut`: overlapping windows of the real recordings."""

import numpy as np

from flawsmith.data.signals import random_windows
from flawsmith.generators.waves import Wave, WaveMethod, waves_of


class Recut(WaveMethod):
    def make(self, label: str, count: int, rng: np.random.Generator) -> list[Wave]:
        return waves_of(*random_windows(self.examples.by_class[label], count, rng))
