"""WAV and FLAC. Integer samples are scaled to the range from -1 to 1."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from scipy.io import wavfile

from flawsmith.data.signals import Tape
from flawsmith.errors import InputError

SUFFIXES = (".wav", ".flac")


def open_tape(path: Path) -> Tape:
    try:
        with path.open("rb") as file:
            info = soundfile.info(file)
    except soundfile.LibsndfileError as error:
        raise ValueError(error.error_string) from None

    def read(start: int, stop: int) -> np.ndarray:
        try:
            with path.open("rb") as file:
                wave = soundfile.read(file, start=start, stop=stop, dtype="float32", always_2d=True)[0]
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path}: cannot be read ({error.error_string}). Export it again.") from None
        if len(wave) < min(stop, info.frames) - start:
            raise InputError(f"{path}: ends before its header says. Export it again.")
        return wave

    def encode(wave: np.ndarray, picked: Sequence[int], rate: float | None, rpm: float | None) -> tuple[bytes, None]:
        # Channels that are not used stay in their places, silent.
        every: np.ndarray = np.zeros((len(wave), info.channels), np.float64 if info.subtype == "DOUBLE" else np.float32)
        every[:, picked] = wave
        if info.subtype in ("FLOAT", "DOUBLE"):
            return as_float_wav(every, rate)[0], None
        stream = io.BytesIO()
        # Turned down where it would clip.
        every /= max(1.0, 1.001 * np.abs(every).max())
        soundfile.write(stream, every, round(rate or 1), info.subtype, format=info.format)
        return stream.getvalue(), None

    return Tape(tuple(map(str, range(1, info.channels + 1))), info.frames, float(info.samplerate), read, encode)


def as_float_wav(wave: np.ndarray, rate: float | None) -> tuple[bytes, str]:
    """By SciPy, since libsndfile stamps the time into float files, and a recipe must give the same bytes."""
    stream = io.BytesIO()
    wavfile.write(stream, round(rate or 1), wave)
    return stream.getvalue(), ".wav"
