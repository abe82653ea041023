"""`paste`: real defects copied as they are, to a fitting place on another part."""

import numpy as np

from flawsmith.generators.painter import Painter, Patch, soft_patch
from flawsmith.imaging.geometry import Size
from flawsmith.painting.donors import Donor
from flawsmith.painting.regrowth import regrown_mask
from flawsmith.painting.windows import refit


class Paste(Painter):
    def render(self, donor: Donor, size: Size, ground: np.ndarray, rng: np.random.Generator) -> Patch:
        return soft_patch(refit(donor.pixels, donor.size, size, sharp=True), regrown_mask(donor, size, rng, 0), size, 1)
