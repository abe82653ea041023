"""How each kind of data is looked at, to compare samples with real examples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import signal

from flawsmith.data.images import ImageItem, ImageSet, pixel_space
from flawsmith.data.signals import SignalItem, SignalSet
from flawsmith.imaging.geometry import resize, size_of
from flawsmith.metrics.copies import COPY_CORRELATION, near_copies
from flawsmith.metrics.features import embed
from flawsmith.metrics.pairs import psnr, ssim
from flawsmith.vibration.spectra import fft_magnitudes, magnitudes_and_features, similarity, standardised


class ImageLens:
    def __init__(self, real: ImageSet, network: str) -> None:
        self.name, self.space = network, pixel_space(real.items)

    def features(self, items: Sequence[ImageItem]) -> np.ndarray:
        return embed(items, self.name, self.space)

    def copies(
        self, real: Sequence[ImageItem], samples: Sequence[ImageItem], to_real: np.ndarray, among: np.ndarray
    ) -> np.ndarray:
        return near_copies([item.preview() for item in real], [item.preview() for item in samples], to_real, among)

    def likeness(self, sample: ImageItem, real: ImageItem) -> dict[str, float]:
        theirs = self.space.to_unit(real.preview())
        ours = resize(self.space.to_unit(sample.preview()), size_of(theirs))
        return {"psnr": psnr(ours, theirs), "ssim": ssim(ours, theirs)}


class SignalLens:
    """Its items are single windows."""

    name = "band and envelope"

    def __init__(self, real: SignalSet) -> None:
        known = self._levels(real.items)
        self.mean, self.spread = known.mean(0), known.std(0) + 1e-3

    def features(self, items: Sequence[SignalItem]) -> np.ndarray:
        return ((self._levels(items) - self.mean) / self.spread).astype(np.float64)

    def copies(
        self, real: Sequence[SignalItem], samples: Sequence[SignalItem], to_real: np.ndarray, among: np.ndarray
    ) -> np.ndarray:
        """A sample is a copy if a stretch of a real recording, near its nearest windows, has the same shape."""

        def copied(sample: SignalItem, other: SignalItem) -> bool:
            start, stop = other.bounds
            whole = replace(other, span=None).length
            around = other.read(max(0, start - other.window), min(whole, stop + other.window))[:, 0]
            around, wave = around - around.mean(), standardised(sample.samples())[:, 0]
            energy = signal.fftconvolve(around**2, np.ones(len(wave)), "valid").clip(1e-30)
            return bool(
                (signal.correlate(around, wave, "valid", "fft") / np.sqrt(energy * len(wave))).max() > COPY_CORRELATION
            )

        nearest = to_real.argsort(1)[:, :4]
        return np.array(
            [any(copied(sample, real[index]) for index in row) for sample, row in zip(samples, nearest, strict=True)]
        )

    def likeness(self, sample: SignalItem, real: SignalItem) -> dict[str, float]:
        return {"similarity": similarity(fft_magnitudes(sample.samples()), fft_magnitudes(real.samples()))}

    @staticmethod
    def _levels(items: Sequence[SignalItem]) -> np.ndarray:
        return magnitudes_and_features(np.stack([item.samples() for item in items]))[1]
