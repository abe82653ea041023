"""Gives a defect another size and outline while its texture keeps its native grain."""

import math

import cv2
import numpy as np

from flawsmith.imaging.geometry import Size, blur, size_of
from flawsmith.painting.donors import Donor, box_mask
from flawsmith.painting.windows import depth, margins, refit, smooth_noise

# Up to this enlargement, plain stretching does not visibly soften a texture.
STRETCH = 1.3


def growth(donor: Donor, size: Size) -> float:
    return math.sqrt(math.prod(size) / math.prod(donor.size))


def regrown_mask(donor: Donor, size: Size, rng: np.random.Generator, roughness: float) -> np.ndarray:
    """The donor's outline at `size`, pushed about by noise at three scales."""
    soft = refit(donor.mask.astype(np.float32), donor.size, size)
    reach = roughness * min(donor.radius * growth(donor, size), min(size) / 2)
    if reach >= 0.5:
        shape, cell = size_of(soft), max(4.0, math.sqrt(math.prod(size)) / 2)
        # The pushes are summed on a grid as fine as the finest of them, and only the sum is enlarged.
        finest = max(2.0, cell / 9)
        grid = int(shape[0] / finest) + 2, int(shape[1] / finest) + 2
        push: np.ndarray = reach / 5 * rng.standard_normal((*grid, 2), np.float32)
        for strength, span in ((reach, cell), (reach / 2.2, cell / 3)):
            push += strength * smooth_noise(grid, max(1, span / finest), rng, 2)
        push = cv2.resize(push, shape[::-1], interpolation=cv2.INTER_CUBIC)
        flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        soft = cv2.remap(soft, push, None, flags, borderMode=cv2.BORDER_REPLICATE)
    return soft > min(0.5, 0.7 * soft[box_mask(size)].max())


def regrown_pixels(
    donor: Donor, size: Size, mask: np.ndarray, ground: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The donor's window at `size`, with the defect's own look everywhere under `mask`."""
    scale = growth(donor, size)
    if scale <= STRETCH:
        return refit(_filled(donor), donor.size, size, sharp=True)
    sigma = min(2.5, max(1.0, donor.radius / 2))
    shape = refit(blur(_filled(donor), sigma), donor.size, size)
    return shape + native_grain(donor, sigma, ground, rng) + _mottle(donor, mask, scale, rng)


def native_grain(donor: Donor, sigma: float, ground: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Detail finer than `sigma` for the window of `ground`, as the defect has it."""
    filled = _filled(donor)
    detail = filled - blur(filled, sigma)
    if not donor.distinct and not donor.mask.all():
        # The surface shows through this defect, so the new surface supplies the grain, and its lines run on.
        strength = np.abs(detail[donor.mask]).mean() / (np.abs(detail[~donor.mask]).mean() + 1e-4)
        return (ground - blur(ground, sigma)) * float(np.clip(strength, 0.5, 2))
    # A patchwork of ragged cells, each from a random place deep in the defect.
    shape, cell = size_of(ground), max(3, round(1.2 * donor.radius))
    rows, columns = np.indices(shape, np.float32)
    ragged = [
        (axis + 0.3 * cell * smooth_noise(shape, cell, rng)).clip(0, side - 1) // cell
        for axis, side in zip((rows, columns), shape, strict=True)
    ]
    across = shape[1] // cell + 1
    deep = np.argwhere(depth(donor.mask) >= 0.6 * donor.radius).astype(np.float32)
    origins = deep[rng.integers(len(deep), size=(shape[0] // cell + 1) * across)][
        (ragged[0] * across + ragged[1]).astype(int)
    ]
    y, x = (origins[..., n] + axis - (ragged[n] + 0.5) * cell for n, axis in enumerate((rows, columns)))
    return cv2.remap(detail, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT).reshape(ground.shape)


def relief(shape: Size, rng: np.random.Generator) -> np.ndarray:
    """The shading of a torn surface, in log units: ridges of a random size and slant, lit from one side."""
    cell, side = math.exp(rng.uniform(math.log(4), math.log(16))), math.ceil(math.hypot(*shape))
    narrow = side, math.ceil(side / rng.uniform(1, 2.5))
    heights = np.sum([np.abs(smooth_noise(narrow, max(1.5, cell / n), rng)) / n for n in (1, 2, 4)], 0)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1)
    turn[:, 2] += (np.array(shape[::-1]) - side) / 2
    slopes = cv2.Sobel(blur(cv2.resize(heights, (side, side)), 0.8), -1, 0, 1)
    shading = cv2.warpAffine(slopes / (slopes.std() + 1e-6), turn, shape[::-1], borderMode=cv2.BORDER_REFLECT)
    patches = smooth_noise(shape, 3 * cell, rng)
    return (rng.uniform(0.08, 0.3) * shading * np.exp(0.4 * patches) + 0.12 * np.roll(patches, side // 3, 1))[..., None]


def _mottle(donor: Donor, mask: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Variation at the sizes between the grain and the enlarged shape, which stretching leaves empty."""
    if not donor.distinct:
        return np.zeros((*mask.shape, 1), np.float32)
    inside = donor.pixels[donor.mask]
    noise = (smooth_noise(size_of(mask), 3, rng) + smooth_noise(size_of(mask), 6, rng)) * min(
        0.5, 0.3 * math.log2(scale)
    )
    return noise[..., None] * inside.std(0)


def _filled(donor: Donor) -> np.ndarray:
    return donor.filled if donor.distinct else donor.pixels


def within_box(mask: np.ndarray, size: Size) -> np.ndarray:
    """Without the rim of the window, where a blend would be cut off."""
    down, across = (max(2, margin // 2) for margin in margins(size))
    return np.pad(mask[down:-down, across:-across], ((down, down), (across, across)))
