"""`classic`: real images cropped, flipped, turned and relit."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from flawsmith.data.images import ImageItem, ImageSet, survey
from flawsmith.imaging.framing import Framing
from flawsmith.imaging.geometry import resize
from flawsmith.imaging.lighting import relight
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.methods.base import Method, Settings
from flawsmith.methods.finishing import finish
from flawsmith.parallel import thread_map
from flawsmith.seeds import random_stream


class Classic(Method):
    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        previews = survey(data.items)
        framing = Framing.of(previews)
        return {
            "space": asdict(PixelSpace.of(previews)),
            "framing": asdict(framing),
            "smallest_crop": 0.75,
            "turn_chance": 0.0 if framing.fixed else 0.25,
            "relight": 0.5 if framing.fixed else 1.0,
        }

    def sample(self, label: str, count: int, seed: int, onto: ImageSet | None) -> Iterator[ImageItem]:
        space, framing = PixelSpace(**self.settings["space"]), Framing(**self.settings["framing"])
        examples = self.examples.by_class[label]
        order = random_stream(seed).permutation(len(examples))

        def vary(index: int) -> ImageItem:
            rng, source = random_stream(seed, index), examples[order[index % len(order)]]
            unit = framing.vary(space.to_unit(source.pixels()), rng, self.settings["smallest_crop"])
            # A quarter turn of a long image would have to be squeezed back into its frame.
            if rng.random() < self.settings["turn_chance"] and max(source.size) < 1.2 * min(source.size):
                unit = np.ascontiguousarray(np.rot90(unit))
            unit = resize(unit, source.size)
            unit[..., : space.colours] = relight(unit[..., : space.colours], rng, self.settings["relight"])
            return finish(unit, source, space)

        return thread_map(vary, range(count))
