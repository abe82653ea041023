"""Simulated bearings on disk, and an envelope analysis that shares no code with the product."""

import numpy as np
import soundfile
from scipy import signal

from flawsmith.vibration.simulator import simulate_bearing

RATE = 12_000
# From the geometry: nine balls, a fifth of the pitch diameter across.
ORDERS = {"outer": 3.6, "inner": 5.4}


def write_bearings(root, fault_speeds=(1500,), healthy_speeds=(1200, 1500, 1800), seconds=2.0, seed=0):
    rng, rows = np.random.default_rng(seed), ["file,rpm"]
    for label, speeds in (("normal", healthy_speeds), ("outer", fault_speeds), ("inner", fault_speeds)):
        (root / label).mkdir(parents=True)
        for number, rpm in enumerate(speeds):
            wave = simulate_bearing(label, rpm, seconds, rng, RATE)
            soundfile.write(root / label / f"{number}.wav", 40 * wave + 3, RATE, "FLOAT")
            rows.append(f"{label}/{number}.wav,{rpm}")
    (root / "metadata.csv").write_text("\n".join(rows))
    return root


def impact_rate(wave):
    """The strongest line of the envelope spectrum, in Hz, above the shaft's own."""
    band = signal.sosfiltfilt(signal.butter(4, (1500, 4500), "band", fs=RATE, output="sos"), wave)
    hertz, power = signal.periodogram(np.abs(signal.hilbert(band)), RATE, "hann", 8 * len(wave))
    return hertz[np.argmax(power * (hertz > 45) * (hertz < 260))]


def resonance(waves):
    hertz, power = signal.welch(waves, RATE, nperseg=256)
    return hertz[np.argmax(power.mean(0) * (hertz > 1000) * (hertz < 3000))]
