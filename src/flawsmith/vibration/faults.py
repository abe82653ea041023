"""What makes a recording unusable."""

import numpy as np

CLIPPED_SHARE = 0.002
LARGEST = 1e15  # sums of squares must fit a float32


def fault_in(wave: np.ndarray) -> str | None:
    """The cause and the cure, if something is wrong with one channel."""
    if not np.isfinite(wave).all():
        return "holds NaN, infinite or missing values. Cut the recording there, or export it again"
    low, high, middle = float(wave.min()), float(wave.max()), float(np.median(wave))
    if max(high, -low) > LARGEST:
        return "holds values too large for a measurement. Export it again"
    if low == high:
        return "is flat. Check the sensor, or name the other channels in a `channel` column of metadata.csv"
    for edge in (low, high):
        at_edge = int(np.count_nonzero(wave == edge))
        # A coarse converter also repeats its extreme value, but then the values next to it are more common still.
        beside = int(np.count_nonzero((wave != edge) & (np.abs(wave - edge) <= 0.05 * (high - low))))
        if at_edge > max(4, CLIPPED_SHARE * len(wave), beside) and len(np.unique(wave[:100_000])) > 64:
            return f"is clipped: {at_edge / len(wave):.1%} of it stands at {edge:g}. Record it with a wider range"
    if 0 <= low < 0.25 * middle and np.quantile(wave, 0.99) - middle > 4 * (middle - low):
        return "looks like a spectrum, being never negative with a few tall peaks. Export the waveform instead"
    return None
