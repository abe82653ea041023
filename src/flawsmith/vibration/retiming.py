"""Plays a recording at another shaft speed: impacts come faster or slower, and resonances stay where they are."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import fft, linalg, ndimage, signal

MOST_POLES, SHAFT_ORDERS = 160, 8
TIMING_JITTER, STRENGTH_JITTER = 0.01, 0.15


@dataclass(frozen=True)
class Ringing:
    """A recording as a structure that rings (`poles`) and what strikes it (`strikes`), cut just before each impact.

    `shaft` is the band of the first shaft orders, which moves with the speed as a whole.
    """

    poles: np.ndarray
    strikes: np.ndarray
    cuts: np.ndarray
    shaft: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray, revolution: float | None) -> "Ringing":
        """`revolution` is the number of samples in one turn of the shaft."""
        offset = samples.mean(0, dtype=np.float64)
        centred = samples - offset
        low = fft.dct(centred, axis=0)
        low[round(2 * len(samples) * SHAFT_ORDERS / revolution) if revolution else 0 :] = 0
        shaft = fft.idct(low, axis=0)
        # A filter that reaches back to the last impact would learn their rate as a resonance, and keep it.
        order = min(MOST_POLES, len(samples) // 16, max(8, int((revolution or 1024) / 16)))
        poles = np.stack([_all_pole_fit(channel, order) for channel in (centred - shaft).T])
        strikes = np.stack([np.convolve(own, a, "valid") for own, a in zip((centred - shaft).T, poles, strict=True)], 1)
        return cls(poles, strikes, _cuts_before_impacts(strikes, revolution), shaft, offset)

    def play(self, speed: float, length: int, rng: np.random.Generator) -> np.ndarray:
        """`length` samples at `speed` times its own. Joins lie in the strikes, where they are just noise."""
        gaps = list(pairwise(self.cuts))
        settling = 4 * self.poles.shape[1] + rng.integers(max(1, round((gaps[0][1] - gaps[0][0]) / speed)))
        # Start where the gaps will last, since going round to the first one again breaks the modulation.
        place = rng.integers(max(1, np.searchsorted(self.cuts, self.cuts[-1] - (settling + length) * speed)))
        pieces, made = [], 0
        while made < settling + length:
            start, stop = gaps[place % len(gaps)]
            span = max(2, round((stop - start) / speed * rng.normal(1, TIMING_JITTER)))
            pieces.append(_lasting(self.strikes[start:stop], span, rng) * np.exp(rng.normal(0, STRENGTH_JITTER)))
            place, made = place + 1, made + span
        strikes = np.concatenate(pieces)[: settling + length]
        rung = np.stack([signal.lfilter([1], a, own) for own, a in zip(strikes.T, self.poles, strict=True)], 1)
        times = rng.uniform(0, max(0, len(self.shaft) - speed * length)) + speed * np.arange(length)
        shaft = np.stack([ndimage.map_coordinates(own, [times], order=1, mode="mirror") for own in self.shaft.T], 1)
        return rung[settling:] + shaft


def _all_pole_fit(wave: np.ndarray, order: int) -> np.ndarray:
    """The whitening filter, by the Yule-Walker equations."""
    correlation = fft.irfft(np.abs(fft.rfft(wave * signal.windows.tukey(len(wave), 0.1), 2 * len(wave))) ** 2)[
        : order + 1
    ]
    correlation[0] = correlation[0] * (1 + 1e-6) + 1e-30
    return np.concatenate([[1], -linalg.solve_toeplitz(correlation[:-1], correlation[1:])])


def _cuts_before_impacts(strikes: np.ndarray, revolution: float | None) -> np.ndarray:
    power = np.square(strikes / (strikes.std(0) + 1e-30)).mean(1)
    # The rate of a bearing's impacts lies between one and sixteen to the turn.
    shortest = max(8, int(revolution / 16) if revolution else 24)
    longest = max(shortest + 1, min(int(revolution or 4096), len(power) // 2))
    level = np.log(ndimage.gaussian_filter1d(power, max(1, shortest / 24)) + 0.1 * np.median(power) + 1e-30)
    repeats = fft.irfft(np.abs(fft.rfft(level - level.mean(), 2 * len(level))) ** 2)[:longest]
    lags = signal.find_peaks(repeats, height=0.6 * repeats[shortest:].max(initial=0), prominence=0.1 * repeats[0])[0]
    period = next((lag for lag in lags if lag >= shortest), 2 * shortest)
    peaks = signal.find_peaks(level, distance=0.7 * period)[0]
    # An impact may begin well before its peak, so all cuts go where the average impact is quietest before it.
    leads = np.arange(1, max(2, int(0.4 * period)))
    before = (
        ndimage.uniform_filter1d(level[(peaks[:, None] - leads).clip(0)].mean(0), max(1, period // 20))
        if len(peaks)
        else leads
    )
    lead = leads[np.argmax(before <= before.min() + 0.1 * np.ptp(before))]
    cuts = peaks[peaks >= lead] - lead
    return cuts if len(cuts) > 1 else np.array([0, len(strikes)])


def _lasting(gap: np.ndarray, span: int, rng: np.random.Generator) -> np.ndarray:
    """One impact and the quiet after it, cut short or drawn out with more of that quiet."""
    if span <= len(gap):
        return gap[:span]
    quiet = gap[-max(1, len(gap) // 4) :]
    return np.concatenate([gap, quiet[rng.integers(len(quiet), size=span - len(gap))]])
