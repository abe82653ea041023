"""`transplant`: real defects moved to other parts, relit, and regrown to other sizes, outlines and severities."""

import math

import numpy as np

from flawsmith.generators.painter import Painter, Patch, soft_patch
from flawsmith.imaging.geometry import Size, blur
from flawsmith.painting.donors import Donor
from flawsmith.painting.regrowth import growth, regrown_mask, regrown_pixels, relief
from flawsmith.painting.windows import refit, surrounding_level

SEVERITY, ROUGHNESS, LIGHT_RANGE = 0.25, 0.25, (0.25, 4.0)
KNOWN_GROWTH, DEEPENING, TINT = 1.4, 0.6, 0.04


class Transplant(Painter):
    def render(self, donor: Donor, size: Size, ground: np.ndarray, rng: np.random.Generator) -> Patch:
        return transplanted(donor, size, ground, rng)


def transplanted(donor: Donor, size: Size, ground: np.ndarray, rng: np.random.Generator) -> Patch:
    scale = growth(donor, size)
    # Roughening a line would bend it, and roughening a stain's edge would shift nothing that can be seen.
    roughness = ROUGHNESS * min(1.5, 0.3 + max(0, math.log2(scale))) * min(size) / max(size)
    mask = regrown_mask(donor, size, rng, roughness)
    level = surrounding_level(ground, ~mask)
    light = ((level + 0.02) / (refit(donor.surface, donor.size, size) + 0.02)).clip(*LIGHT_RANGE)
    pixels = regrown_pixels(donor, size, mask, ground / light, rng) * light
    pixels = level + math.exp(rng.uniform(-SEVERITY, SEVERITY)) * (pixels - level)
    # Nothing shows how a defect looks at several times the size of its example, so its look is varied widely.
    novelty = float(np.clip(math.log2(scale / KNOWN_GROWTH), 0, 1))
    if novelty:
        darker = (donor.pixels - donor.surface)[donor.mask].mean() < 0
        shade = rng.uniform(-0.1, DEEPENING) * (-1 if darker else 1) + rng.normal(0, TINT, pixels.shape[2])
        pixels = blur(pixels, rng.uniform(0.3, 0.3 + 1.2 * novelty))
        pixels = pixels * np.exp(novelty * (shade + relief(mask.shape, rng))).astype(np.float32)
    return soft_patch(pixels, mask, size, feather_for(donor, scale) + rng.uniform(0, 4 * novelty))


def feather_for(donor: Donor, scale: float) -> float:
    """A defect whose edge is faint or only estimated must fade, or the cut would become its mark."""
    return 1.0 if donor.distinct and donor.defect.mask is not None else min(6.0, donor.radius * scale / 4)
