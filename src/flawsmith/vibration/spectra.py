"""Spectra and features of windows, which are (count, samples, channels)."""

import numpy as np
from scipy import fft, ndimage

from flawsmith.parallel import cores

MOST_BINS, BANDS, ENVELOPE_BANDS, SHARED_BINS = 1024, 96, 24, 31


def standardised(windows: np.ndarray) -> np.ndarray:
    """Without offset and gain, which tell more about the sensor than about the fault."""
    centred = windows - windows.mean(-2, keepdims=True)
    return centred / (centred.std(-2, keepdims=True) + 1e-20)


def spectrum(windows: np.ndarray) -> np.ndarray:
    """Complex, without the constant term, and scaled so that unit white noise has unit power."""
    return fft.rfft(windows, axis=-2, norm="ortho", workers=cores())[..., 1:, :]


def band_starts(bins: int, bands: int) -> np.ndarray:
    return np.linspace(0, bins, min(bands, bins), endpoint=False).astype(int)


def pooled(magnitudes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The root mean square within each band."""
    if len(starts) == magnitudes.shape[-2]:
        return magnitudes
    widths = np.diff(starts, append=magnitudes.shape[-2]).astype(np.float32)
    return np.sqrt(np.add.reduceat(magnitudes**2, starts, axis=-2) / widths[:, None])


def at_most_bins(magnitudes: np.ndarray) -> np.ndarray:
    return pooled(magnitudes, band_starts(magnitudes.shape[-2], MOST_BINS))


def fft_magnitudes(windows: np.ndarray) -> np.ndarray:
    """What the networks see of a window."""
    return at_most_bins(np.abs(spectrum(standardised(windows))))


def envelope(windows: np.ndarray, halves: np.ndarray | None = None) -> np.ndarray:
    """The magnitude of the analytic signal. `halves` is the windows' `spectrum`, if it is at hand."""
    halves = spectrum(windows) if halves is None else halves
    return 2 * np.abs(fft.ifft(halves, windows.shape[-2], axis=-2, norm="ortho", workers=cores()))


def magnitudes_and_features(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`fft_magnitudes`, and a vector of log band levels of each window and of its envelope."""
    windows = standardised(windows)
    halves = spectrum(windows)
    magnitudes = np.abs(halves)
    # Impacts repeat far more slowly than they ring, so the low sixteenth of the envelope spectrum holds them.
    beats = np.abs(spectrum(envelope(windows, halves))[..., : max(2, magnitudes.shape[-2] // 16), :])
    starts = np.unique(np.geomspace(1, beats.shape[-2], ENVELOPE_BANDS, endpoint=False).astype(int)) - 1
    levels = np.concatenate([pooled(magnitudes, band_starts(magnitudes.shape[-2], BANDS)), pooled(beats, starts)], -2)
    return at_most_bins(magnitudes), np.log(levels + 1e-5).reshape(len(windows), -1)


class Carriers:
    """Real windows to be reshaped to new `fft_magnitudes`. They keep their phase and timing, level and offset."""

    def __init__(self, windows: np.ndarray) -> None:
        self.length, self.mean, self.spread = windows.shape[1], windows.mean(1)[:, None], windows.std(1)[:, None]
        self.windows, self.halves = windows, spectrum(standardised(windows))
        self.magnitudes = at_most_bins(np.abs(self.halves))
        self.widths = np.diff(band_starts(self.halves.shape[1], MOST_BINS), append=self.halves.shape[1])

    def reshaped(self, rows: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
        gains = magnitudes / (self.magnitudes[rows] + 1e-9)
        if gains.shape[2] > 1:
            # Channels share the fine structure of the change, or they would lose their coherence.
            shared = (logs := np.log(gains + 1e-9)).mean(2, keepdims=True)
            gains = np.exp(shared + ndimage.uniform_filter1d(logs - shared, SHARED_BINS, axis=1))
        halves = np.zeros((len(rows), 1 + self.halves.shape[1], gains.shape[2]), self.halves.dtype)
        np.multiply(self.halves[rows], gains.repeat(self.widths, 1) if self.widths.max() > 1 else gains, halves[:, 1:])
        waves = fft.irfft(halves, self.length, axis=1)
        waves *= self.spread[rows] / (np.sqrt(np.einsum("ijk,ijk->ik", waves, waves) / self.length)[:, None] + 1e-20)
        waves += self.mean[rows]
        return waves


def levelled_like(waves: np.ndarray, real: np.ndarray) -> np.ndarray:
    return standardised(waves) * real.std(-2, keepdims=True) + real.mean(-2, keepdims=True)


def similarity(made: np.ndarray, real: np.ndarray) -> float:
    """1 / (1 + the RMSE of two spectra, normalised by the real one's RMS). It is 1 for equal spectra."""
    return float(1 / (1 + np.linalg.norm(made - real) / np.linalg.norm(real)))
