"""What sizes the defects of a class may take."""

import math

import numpy as np

from flawsmith.data.images import ImageSet
from flawsmith.imaging.geometry import Size
from flawsmith.painting.donors import Donor

SMALLEST_SCALE, LARGEST_SCALE, SMALLEST_SIDE, STRETCH = 0.7, 1.4, 4, 0.1
FREE_GROWTH = 0.4  # of the image's short side
LACKING = 2  # times the largest example
# The spread of the log of a defect's side before any example, counted as this many of them, and how far out we go.
PRIOR_SPREAD, PRIOR_WEIGHT, TAIL = 1.2, 2, 2.5


def free_growth(data: ImageSet) -> float:
    """The side to which any compact defect may be regrown. 0 among several classes, which size may tell apart."""
    if len(data.defects) > 1:
        return 0.0
    logs = np.log(_largest_sides(data))
    # Two small examples say little about size, but twenty say that the defect is always small.
    variance = (PRIOR_WEIGHT * PRIOR_SPREAD**2 + len(logs) * logs.var()) / (PRIOR_WEIGHT + len(logs) - 1)
    plausible = math.exp(logs.mean() + TAIL * math.sqrt(variance * (1 + 1 / len(logs))))
    return min(plausible, FREE_GROWTH * float(np.median([min(item.size) for item in data.items])))


def lacks_large_defects(data: ImageSet) -> bool:
    return free_growth(data) > LACKING * max(_largest_sides(data))


def _largest_sides(data: ImageSet) -> list[float]:
    return [max(math.sqrt(math.prod(own.size)) for own in item.defects) for item in data.items if item.defects]


def draw_size(donor: Donor, free_side: float, rng: np.random.Generator) -> np.ndarray:
    """A log-uniform scale of the donor, a little stretched."""
    size, side = np.array(donor.size, float), math.sqrt(math.prod(donor.size))
    # A line, regrown far, would become something else.
    largest = max(LARGEST_SCALE, free_side / side if size.max() < 3 * size.min() else 0)
    scale = SMALLEST_SCALE * (largest / SMALLEST_SCALE) ** rng.random() ** (0.6 if largest > 2 else 1)
    stretch = math.exp(rng.normal(0, STRETCH * (1 + (scale > 2))))
    # As it grows, it also loses the accidents of its first shape.
    return size * (side / size) ** (rng.random() * (scale > 2)) * scale * (stretch, 1 / stretch)


def fitted(size: np.ndarray, donor: Donor, frame: Size) -> Size:
    """In whole pixels within the frame. A defect that spans its image spans the new one."""
    size = np.maximum(size.round(), np.minimum(donor.size, SMALLEST_SIDE))
    height, width = np.where(donor.touches.all(1), frame - donor.gaps.sum(1), size).clip(1, frame).astype(int).tolist()
    return height, width
