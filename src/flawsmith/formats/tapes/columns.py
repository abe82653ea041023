"""What formats that are parsed whole have in common: named columns, of which some are channels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from flawsmith.data.cache import PARSED_FILES, CacheKey
from flawsmith.data.signals import Tape, role_of
from flawsmith.errors import InputError
from flawsmith.formats.tapes.wav import as_float_wav

RATE_NAME = r"(?:^|[._ ])(?:fs|sr|sampl\w*[ _]?(?:rate|freq\w*))(?:[ _(\[]*hz\W*)?$"
STEP_NAME = r"^(?:delta[ _]?[xt]|dt|sampl\w*[ _]interval)$"
RPM_NAME = r"rpm\W*$"
TIME_NAME = r"^(?:t|x_value|time|timestamp|zeit|temps|tiempo|时间|seconds?)(?:$|[\W_])"
FREQUENCY_NAME = r"^(?:f|freq\w*|hz|频率)(?:$|[\W_])"
NOT_A_CHANNEL = r"^(?:label|class|fault|load|comment)$|rpm\W*$"
SPECTRUM = "holds a spectrum, not a waveform. Export the signal over time instead"
MOST_CHANNELS = 64
MAX_PARSED_BYTES = 4 * 2**30
_TIME_UNITS = {r"[(\[_ /]ms\b": 1e-3, r"[(\[_ /][uµμ]s\b": 1e-6, r"[(\[_ /]ns\b": 1e-9}

Encoder = Callable[[np.ndarray, Sequence[int], float | None, float | None], tuple[bytes, str | None]]


@dataclass
class Columns:
    channels: dict[str, np.ndarray] = field(default_factory=dict)
    rate: float | None = None
    rpm: float | None = None
    encode: Encoder = field(default=lambda wave, picked, rate, rpm: as_float_wav(wave, rate))


def as_float32(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):  # what it cannot hold is refused later, as infinite
        return np.array(values, np.float32)


def named(pattern: str, name: str) -> bool:
    return re.search(pattern, name.strip(), re.IGNORECASE) is not None


def rises(values: np.ndarray) -> bool:
    """Whether these could be an axis. No vibration keeps rising for long."""
    return len(values) > 8 and bool((values[1:] >= values[:-1]).all()) and values[-1] > values[0]


def time_unit(name: str) -> float:
    return next((unit for pattern, unit in _TIME_UNITS.items() if named(pattern, name)), 1.0)


def rate_of(times: np.ndarray, name: str) -> float | None:
    """The rate that an axis gives; None for one that merely counts the rows."""
    if named(FREQUENCY_NAME, name):
        raise InputError(SPECTRUM)
    if not np.isfinite(times).all():
        raise InputError("its times hold NaN or infinite values. Export it again")
    steps = np.diff(times)
    if not len(steps) or ((steps == 1).all() and time_unit(name) == 1):
        return None
    step = (times[-1] - times[0]) / len(steps)
    # Times printed with few digits repeat and jump by their last digit, which is no gap.
    slack = max(0.5 * step, 1.01 * steps[steps > 0].min(initial=np.inf) * (steps == 0).any())
    if not step > 0 or not (np.abs(steps - step) <= slack).all():
        row = int(np.argmax(np.abs(steps - step))) + 2
        raise InputError(f"its times are uneven, most at sample {row}. Export one unbroken recording at a fixed rate")
    return float(f"{1 / (step * time_unit(name)):.6g}")


def tape_of(parse: Callable[[], Columns], wanted: Sequence[str]) -> Tape:
    """The samples stay in a bounded cache, and the file is parsed again if they have left it."""
    columns, key = parse(), CacheKey()
    if not columns.channels:
        raise InputError("holds no waveform. Remove it, or export the signal as a column of numbers")
    lengths = {name: len(values) for name, values in columns.channels.items()}
    # Short vectors beside a recording are its settings.
    names = [name for name, length in lengths.items() if 2 * length > max(lengths.values())]
    if len({lengths[name] for name in names}) > 1 or any(not matching(one, names) for one in wanted):
        choices = ", ".join(f"{name} ({length} samples)" for name, length in lengths.items())
        names = [name for one in wanted for name in matching(one, list(lengths))]
        if len({lengths[name] for name in names}) != 1:
            raise InputError(f"the channel is unclear. Name one in a `channel` column of metadata.csv: {choices}")
    if len(names) > MOST_CHANNELS:
        raise InputError(f"has {len(names)} channels, over the limit of {MOST_CHANNELS}. Save one recording to a file")
    places, write = [list(lengths).index(name) for name in names], columns.encode

    def stacked(found: Columns) -> np.ndarray:
        return np.stack([as_float32(found.channels[name]) for name in names], 1)

    def encode(
        wave: np.ndarray, picked: Sequence[int], rate: float | None, rpm: float | None
    ) -> tuple[bytes, str | None]:
        return write(wave, [places[index] for index in picked], rate, rpm)

    PARSED_FILES.get(key, lambda: stacked(columns))
    columns.channels = {}
    read = lambda start, stop: PARSED_FILES.get(key, lambda: stacked(parse()))[start:stop]  # noqa: E731
    return Tape(tuple(names), lengths[names[0]], columns.rate, read, encode, columns.rpm)


def matching(wanted: str, channels: Sequence[str]) -> list[str]:
    return [name for name in channels if name == wanted] or [
        name for name in channels if role_of(name) == role_of(wanted)
    ]
