"""`classic`: real images cropped, flipped, turned and relit."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from flawsmith.data.images import ImageItem, ImageSet, pixel_space, survey
from flawsmith.generators.base import Method, Settings
from flawsmith.generators.finishing import finish
from flawsmith.imaging.framing import Framing
from flawsmith.imaging.geometry import resize
from flawsmith.imaging.lighting import relight
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.parallel import thread_map
from flawsmith.seeds import random_stream


class Classic(Method):
    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.space, self.framing = PixelSpace(**settings["space"]), Framing(**settings["framing"])

    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        framing = Framing.of(survey(data.items))
        return {
            "space": asdict(pixel_space(data.items)),
            "framing": asdict(framing),
            "smallest_crop": 0.75,
            "turn_chance": 0.0 if framing.fixed else 0.25,
            "relight": 0.5 if framing.fixed else 1.0,
        }

    def sample(self, label: str, count: int, seed: int, onto: ImageSet | None) -> Iterator[ImageItem]:
        examples = self.examples.by_class[label]
        order = np.resize(random_stream(seed).permutation(len(examples)), count)
        varied = thread_map(lambda index: self.vary(examples[order[index]], random_stream(seed, index)), range(count))
        return (replace(item, label=label) for item in varied)

    def vary(self, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        unit = self.framing.vary(self.space.to_unit(source.pixels()), rng, self.settings["smallest_crop"])
        # A quarter turn of a long image would have to be squeezed back into its frame.
        if rng.random() < self.settings["turn_chance"] and max(source.size) < 1.2 * min(source.size):
            unit = np.ascontiguousarray(np.rot90(unit))
        return self.relit(unit, source, rng)

    def relit(self, unit: np.ndarray, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        unit, colours = resize(unit, source.size), self.space.colours
        unit[..., :colours] = relight(unit[..., :colours], rng, self.settings["relight"])
        return finish(unit, source, self.space)
