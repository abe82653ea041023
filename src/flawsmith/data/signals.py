"""One recording, or a stretch of one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from flawsmith.data.cache import FULL_SIZE, CacheKey
from flawsmith.data.dataset import DataSet, Item
from flawsmith.errors import InputError
from flawsmith.vibration.faults import fault_in

# Rates this close are one rate, written with more or fewer digits.
SAME_RATE = 0.005
# A model keeps a smaller file whole, and of a larger one only the stretch that it uses.
LARGE_FILE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Tape:
    """A file's samples, and how to write others in its format."""

    channels: tuple[str, ...]
    length: int
    rate: float | None
    read: Callable[[int, int], np.ndarray] = field(repr=False)  # from, to → (samples, channels)
    # (samples, channels), which of this tape's channels they are, rate, rpm → the file and its suffix
    encode: Callable[[np.ndarray, Sequence[int], float | None, float | None], tuple[bytes, str | None]] = field(
        repr=False
    )
    rpm: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class SignalItem(Item):
    """All positions are in samples at `rate`, which the whole data set shares. It is None where no file gives one."""

    tape: Tape = field(repr=False)
    picked: tuple[int, ...]  # the tape's channels that are used
    rate: float | None
    rpm: float | None = None
    window: int = 0
    span: tuple[int, int] | None = None

    @property
    def bounds(self) -> tuple[int, int]:
        return self.span or (0, int(self.tape.length * self._resampling))

    @property
    def length(self) -> int:
        return self.bounds[1] - self.bounds[0]

    @property
    def amount(self) -> int:
        return self.length // self.window if self.window else 1

    @property
    def revolution(self) -> float | None:
        """Samples in one turn of the shaft."""
        return 60 * self.rate / self.rpm if self.rate and self.rpm else None

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(self.tape.channels[index] for index in self.picked)

    def with_channels(self, wanted: Sequence[str]) -> "SignalItem":
        """With the channels that other recordings have: by name where it can, else by position."""
        roles = {role_of(self.tape.channels[index]): index for index in self.picked}
        if all(role_of(name) in roles and (len(roles) == len(wanted) or not name[-1].isdigit()) for name in wanted):
            return replace(self, picked=tuple(roles[role_of(name)] for name in wanted))
        if len(self.picked) != len(wanted):
            raise InputError(
                f"{self.where}: has the channels {', '.join(self.channels)}, where {', '.join(wanted)} are needed. "
                "Name those to use in a `channel` column of metadata.csv."
            )
        return self

    def samples(self) -> np.ndarray:
        """(samples, channels), shared and read-only."""
        return FULL_SIZE.get((self.cache_key, self.rate, self.bounds, self.picked), lambda: self.read(*self.bounds))

    def windows(self) -> np.ndarray:
        """(count, window, channels), side by side."""
        return self.samples()[: self.amount * self.window].reshape(self.amount, self.window, -1)

    def read(self, start: int, stop: int) -> np.ndarray:
        up, down = self._resampling.as_integer_ratio()
        if up == down:
            return np.asarray(self.tape.read(start, stop)[:, self.picked], np.float32)
        from scipy.signal import resample_poly  # slow to import, and seldom needed

        # Read past both ends, from a sample that both rates share, so that the filter has no edge here.
        first = max(0, start // up - 16)
        native = self.tape.read(first * down, min(self.tape.length, (stop // up + 17) * down))[:, self.picked]
        return resample_poly(native, up, down, padtype="mean")[start - first * up : stop - first * up].astype(
            np.float32
        )

    def part(self, start: int, stop: int) -> "SignalItem":
        """A stretch, counted from this item's own start."""
        return replace(self, span=(self.bounds[0] + start, self.bounds[0] + stop))

    def check(self) -> None:
        if self.length < max(2, self.window):
            raise InputError(
                f"{self.where}: has {self.length} samples, fewer than the window of {self.window}. "
                "Remove the file, or set a shorter --window."
            )
        # As recorded, since resampling would hide clipping.
        start, stop = (int(edge / self._resampling) for edge in self.bounds)
        recorded = self.tape.read(start, stop)
        for channel in self.picked:
            if fault := fault_in(recorded[:, channel]):
                raise InputError(f"{self.where}: channel {self.tape.channels[channel]!r} {fault}.")

    def made(self, wave: np.ndarray, rpm: float | None, *others: "SignalItem") -> "SignalItem":
        """A synthetic recording in this one's format."""
        wave = wave.astype(np.float32)
        content, suffix = self.tape.encode(wave, self.picked, self.rate, rpm)
        return replace(
            self,
            name=self.name + (suffix or ""),
            content=content,
            sources=(self, *others),
            cache_key=CacheKey(),
            tape=replace(
                self.tape, channels=self.channels, length=len(wave), rate=self.rate, read=lambda a, b: wave[a:b]
            ),
            picked=tuple(range(len(self.picked))),
            rpm=rpm,
            span=None,
        )

    def for_keeping(self) -> tuple["SignalItem", dict[str, Any]]:
        kept, span = self, self.bounds
        if self.span and isinstance(self.content, Path) and self.content.stat().st_size > LARGE_FILE_BYTES:
            start, stop = (int(edge / self._resampling) for edge in self.span)
            every = range(len(self.tape.channels))
            content, suffix = self.tape.encode(self.tape.read(start, stop), every, self.tape.rate, self.rpm)
            if suffix is None:
                kept, span = replace(self, content=content), (0, int((stop - start) * self._resampling))
        return kept, {"rate": self.rate, "rpm": self.rpm, "window": self.window, "span": span, "picked": self.picked}

    @property
    def _resampling(self) -> Fraction:
        if not (self.rate and self.tape.rate) or abs(self.rate / self.tape.rate - 1) < SAME_RATE:
            return Fraction(1)
        return Fraction(self.rate / self.tape.rate).limit_denominator(1000)


SignalSet = DataSet[SignalItem]


def role_of(channel: str) -> str:
    """A channel's name without what differs from file to file, such as the number in CWRU's X097_DE_time."""
    return re.sub(r"^x\d+_|_time$", "", channel.strip().lower())


def single_windows(data: SignalSet) -> SignalSet:
    return data.having(
        item.part(n * item.window, (n + 1) * item.window) for item in data.items for n in range(item.amount)
    )


def random_windows(
    items: Sequence[SignalItem], count: int, rng: np.random.Generator
) -> tuple[list[np.ndarray], list[SignalItem]]:
    """Windows that start anywhere, from each item alike, and the item that each came from."""
    chosen = [items[index] for index in np.resize(rng.permutation(len(items)), count).tolist()]
    samples, window = {item: item.samples() for item in dict.fromkeys(chosen)}, items[0].window
    starts = rng.integers([len(samples[item]) - window + 1 for item in chosen]).tolist()
    return [samples[item][start : start + window] for item, start in zip(chosen, starts, strict=True)], chosen
