"""New waveforms with the spectrum and the envelope of real ones."""

import numpy as np
from scipy import fft, ndimage, signal

from flawsmith.vibration.spectra import levelled_like

FRAMES, SMOOTHED_BINS, TURN = 16, 9, 2.5


def surrogates(windows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn the phase by an angle that drifts slowly over time and frequency.

    Within one impact and one resonance the angle is nearly constant, so both survive, and it is the same in
    all channels, so their relations do too. From one impact to the next it differs, which makes the wave new.
    """
    length = windows.shape[1]
    frame = max(8, min(256, length // FRAMES // 2 * 2))
    centred = (windows - windows.mean(1, keepdims=True)).swapaxes(1, 2)
    cells = signal.stft(centred, nperseg=frame, boundary="even")[2]
    drift = ndimage.gaussian_filter(rng.standard_normal((len(windows), 1, *cells.shape[2:])), (0, 0, frame / 16, 3))
    turned = signal.istft(cells * np.exp(1j * TURN * drift / drift.std()), nperseg=frame)[1][..., :length]
    # The drift blurs narrow peaks a little, so put the spectrum's outline back.
    before, after = fft.rfft(centred), fft.rfft(turned)
    wanted, present = (ndimage.uniform_filter1d(np.abs(own) ** 2, SMOOTHED_BINS).clip(0) for own in (before, after))
    waves = fft.irfft(after * np.sqrt(wanted / (present + 1e-9 * present.mean(2, keepdims=True) + 1e-30)), length)
    return levelled_like(waves.swapaxes(1, 2), windows)
