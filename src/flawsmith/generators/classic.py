"""`classic`: real images cropped, flipped, turned and relit."""

import numpy as np

from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.generators.base import Settings
from flawsmith.generators.finishing import finish
from flawsmith.generators.varied import Varied
from flawsmith.imaging.geometry import resize
from flawsmith.imaging.lighting import relight


class Classic(Varied):
    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        found = super().resolve(data, given)
        relight = 0.5 if found["framing"]["fixed"] else 1.0
        return found | {"smallest_crop": 0.75, "turn_chance": 0.25, "relight": relight}

    def vary(self, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        unit = self.framing.vary(self.space.to_unit(source.pixels()), rng, self.settings["smallest_crop"])
        if rng.random() < self.settings["turn_chance"] and self.can_turn(source):
            unit = np.ascontiguousarray(np.rot90(unit))
        return self.relit(unit, source, rng)

    def relit(self, unit: np.ndarray, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        unit, colours = resize(unit, source.size), self.space.colours
        unit[..., :colours] = relight(unit[..., :colours], rng, self.settings["relight"])
        return finish(unit, source, self.space)
