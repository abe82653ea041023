"""`transfer`: carries a fault to the speeds and loads at which there are only healthy recordings."""

import math

import numpy as np
from scipy import fft, ndimage

from flawsmith.data.signals import SignalItem, SignalSet
from flawsmith.generators.base import Settings
from flawsmith.generators.waves import Wave, WaveMethod
from flawsmith.vibration.retiming import Ringing
from flawsmith.vibration.spectra import spectrum

STRETCH_WINDOWS, STRETCH_SAMPLES = 3, 32_768
# The equaliser reaches its full depth where the speeds in the data lie this far, on average, from a fault's own.
KNOTS, FAR, LEAST_DEPTH, DEPTH_WITHOUT_SPEEDS = 100, math.log(1.3), 0.2, 0.6
LARGEST_STEP = 3.0  # a fault is carried to at most this many times its speed, or this much less


class Transfer(WaveMethod):
    def __init__(self, examples: SignalSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.healthy: list[SignalItem] = examples.by_class.get(examples.good or "", [])
        self._ringings: dict[tuple[SignalItem, int], Ringing] = {}
        self._colours: dict[SignalItem, np.ndarray] = {}

    @classmethod
    def resolve(cls, data: SignalSet, given: Settings) -> Settings:
        return {"speed_jitter": 0.08, "healthy_colour": 0.75, "equaliser": 0.3}

    def make(self, label: str, count: int, rng: np.random.Generator) -> list[Wave]:
        items = self.examples.by_class[label]
        depth = self.settings.get("equaliser", 0) * self._doubt(items)
        return [self._carry(items, depth, rng) for _ in range(count)]

    def notes(self) -> list[str]:
        if any(item.rpm for item in self.examples.items):
            return []
        return ["No recording has an rpm, so faults were only varied around their own speed. Give it in metadata.csv."]

    def _doubt(self, faults: list[SignalItem]) -> float:
        """How little the examples of a fault say about the conditions that it is carried to."""
        known, wanted = ({item.rpm for item in own if item.rpm} for own in (faults, self.examples.items))
        if not known:
            return DEPTH_WITHOUT_SPEEDS
        gaps = [min(abs(math.log(speed / own)) for own in known) for speed in sorted(wanted)]
        return min(1.0, LEAST_DEPTH + float(np.mean(gaps)) / FAR)

    def _carry(self, faults: list[SignalItem], depth: float, rng: np.random.Generator) -> Wave:
        conditions = self.healthy or self.examples.items
        target = conditions[rng.integers(len(conditions))]
        # Examples near the target speed need the least change, so they are the likeliest.
        nearness = np.array([1 / (0.1 + _steps_apart(item, target)) for item in faults])
        source = faults[rng.choice(len(faults), p=nearness / nearness.sum())]
        speed = target.rpm / source.rpm if target.rpm and source.rpm else 1.0
        speed = float(np.clip(speed, 1 / LARGEST_STEP, LARGEST_STEP)) * math.exp(
            rng.normal(0, self.settings["speed_jitter"])
        )
        ringing = self._ringing(source, rng)
        wave = ringing.play(speed, source.window, rng)
        # How single bands will change with the conditions cannot be known, so a model should lean on none of them.
        knots = rng.normal(0, depth, KNOTS)
        tilt = np.exp(np.interp(np.linspace(0, KNOTS - 1, len(wave)), np.arange(KNOTS), knots))[:, None]
        if self.healthy:
            home = min(self.healthy, key=lambda item: _steps_apart(item, source))
            tilt = tilt * (self._colour(target) / self._colour(home)) ** self.settings["healthy_colour"]
        wave = fft.idct(fft.dct(wave, axis=0) * tilt, axis=0)
        # The balls strike harder as they roll faster.
        samples = wave * speed + ringing.offset
        return Wave(
            samples, (source, target) if self.healthy else (source,), source.rpm and round(source.rpm * speed, 1)
        )

    def _ringing(self, item: SignalItem, rng: np.random.Generator) -> Ringing:
        stretch = max(STRETCH_WINDOWS * item.window, STRETCH_SAMPLES)
        key = item, int(rng.integers(max(1, item.length // stretch)))
        if key not in self._ringings:
            self._ringings[key] = Ringing.of(item.samples()[key[1] * stretch :][:stretch], item.revolution)
        return self._ringings[key]

    def _colour(self, item: SignalItem) -> np.ndarray:
        """The outline of a healthy spectrum at unit level, for each term of a window's cosine transform."""
        if item not in self._colours:
            levels = np.log(np.square(np.abs(spectrum(item.windows()[:64]))).mean(0) + 1e-30) / 2
            outline = ndimage.gaussian_filter1d(levels, max(1, len(levels) / 100), axis=0)
            rows = np.minimum(np.arange(item.window) // 2, len(outline) - 1)
            self._colours[item] = np.exp(outline - outline.mean(0))[rows]
        return self._colours[item]


def _steps_apart(first: SignalItem, second: SignalItem) -> float:
    return abs(math.log(first.rpm / second.rpm)) if first.rpm and second.rpm else 0.0
