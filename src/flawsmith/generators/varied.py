"""What the methods share that vary one real image at a time."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from flawsmith.data.images import ImageItem, ImageSet, pixel_space, survey
from flawsmith.generators.base import Method, Settings
from flawsmith.imaging.framing import Framing
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.parallel import thread_map
from flawsmith.seeds import random_stream


class Varied(Method):
    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.space, self.framing = PixelSpace(**settings["space"]), Framing(**settings["framing"])

    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        return {"space": asdict(pixel_space(data.items)), "framing": asdict(Framing.of(survey(data.items)))}

    def vary(self, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        raise NotImplementedError

    def sample(self, label: str, count: int, seed: int, onto: ImageSet | None) -> Iterator[ImageItem]:
        examples = self.examples.by_class[label]
        order = np.resize(random_stream(seed).permutation(len(examples)), count)
        varied = thread_map(lambda index: self.vary(examples[order[index]], random_stream(seed, index)), range(count))
        return (replace(item, label=label) for item in varied)

    def can_turn(self, source: ImageItem) -> bool:
        """A quarter turn of a long image would have to be squeezed back into its frame."""
        return not self.framing.fixed and max(source.size) < 1.2 * min(source.size)
