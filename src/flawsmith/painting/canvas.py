"""The small square on which networks see a defect: its box always fills the middle, whatever its size."""

import numpy as np

from flawsmith.imaging.geometry import Size, resize
from flawsmith.painting.windows import cut, margins

SIDE, RIM = 48, 6


def to_canvas(layer: np.ndarray, size: Size) -> np.ndarray:
    """From the window of a defect of `size`."""
    down, across = margins(size)
    rim_down, rim_across = (round(side * RIM / (SIDE - 2 * RIM)) for side in size)
    seen = cut(layer, (across - rim_across, down - rim_down, across + size[1] + rim_across, down + size[0] + rim_down))
    # One axis at a time, since a crack shrinks along its length and grows across it.
    return resize(resize(seen, (SIDE, seen.shape[1])), (SIDE, SIDE))


def from_canvas(layer: np.ndarray, size: Size) -> np.ndarray:
    down, across = margins(size)
    rim_down, rim_across = (round(side * RIM / (SIDE - 2 * RIM)) for side in size)
    height, width = size[0] + 2 * rim_down, size[1] + 2 * rim_across
    scaled = resize(resize(layer, (height, SIDE)), (height, width))
    return cut(scaled, (rim_across - across, rim_down - down, width - rim_across + across, height - rim_down + down))
