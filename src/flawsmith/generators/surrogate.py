"""`surrogate`: new waveforms with a real window's spectrum and envelope spectrum."""

import numpy as np

from flawsmith.data.signals import random_windows
from flawsmith.generators.waves import Wave, WaveMethod, waves_of
from flawsmith.vibration.surrogates import surrogates


class Surrogate(WaveMethod):
    def make(self, label: str, count: int, rng: np.random.Generator) -> list[Wave]:
        windows, sources = random_windows(self.examples.by_class[label], count, rng)
        return waves_of(surrogates(np.stack(windows), rng), sources)
