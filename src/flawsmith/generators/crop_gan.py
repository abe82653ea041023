"""Any whole-image GAN, trained on defect crops. The mask rides along as the crop's alpha channel."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch

from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.errors import InputError
from flawsmith.generators.base import Settings
from flawsmith.generators.model import build_method, resolve_settings
from flawsmith.generators.painter import Painter, Patch
from flawsmith.generators.transplant import transplanted
from flawsmith.imaging import codec
from flawsmith.imaging.geometry import Size
from flawsmith.painting.canvas import SIDE, from_canvas, to_canvas
from flawsmith.painting.donors import Donor, box_mask
from flawsmith.painting.regrowth import native_grain
from flawsmith.training.budget import Budget
from flawsmith.training.device import from_batch
from flawsmith.training.loop import Curves

CROPS_PER_IMAGE = 4


class CropGan(Painter):
    """A generated crop stands in for a real example, and is transplanted like one."""

    learns = True
    threaded: ClassVar[bool] = False
    presets: ClassVar[dict[str, Settings]] = {name: {"preset": name} for name in ("quick", "paper")}

    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.crops = self._crops()
        if "inner" not in settings:
            fixed = {
                "canvas": [SIDE, SIDE],
                "space": {"colours": self.space.colours, "alpha": True},
                "smallest_crop": 1,
            }
            own = settings.get("given", {}) | fixed
            settings["inner"] = resolve_settings(settings["gan"], self.crops, settings["preset"], own)
        self.gan = build_method(settings["gan"], self.crops, settings["inner"])
        self.networks = self.gan.networks

    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        found = super().resolve(data, given)
        return found | {"given": {key: given[key] for key in sorted(given.keys() - {"gan", "preset", *found})}}

    def fit(self, data: ImageSet, budget: Budget) -> dict[str, Curves]:
        super().fit(data, budget)
        return self.gan.fit(self.crops, budget)

    def collapsed(self) -> list[str]:
        return self.gan.collapsed()

    def render(self, donor: Donor, size: Size, ground: np.ndarray, rng: np.random.Generator) -> Patch:
        label = torch.tensor([self.gan.settings["classes"].index(donor.defect.label)], device=self.device)
        layers = from_canvas(from_batch(self.networks["generator"](label))[0].clip(0, 1), donor.size)
        pixels, mask = np.ascontiguousarray(layers[..., :-1]), layers[..., -1] > 0.5
        if min(donor.size) > SIDE:
            pixels = pixels + native_grain(donor, 0.5 * min(donor.size) / SIDE, donor.pixels, rng)
        # A young GAN's mask may be a crumb or cover everything. The example's own then stands in.
        usable = mask[box_mask(donor.size)].sum() > donor.mask.sum() / 2 and mask.sum() < 3 * donor.mask.sum()
        return transplanted(replace(donor, pixels=pixels, mask=mask if usable else donor.mask), size, ground, rng)

    def _crops(self) -> ImageSet:
        like = codec.Encoding((SIDE, SIDE), self.space.channels + (not self.space.alpha))
        items: list[ImageItem] = []
        for label in self.examples.defects:
            for donor in (
                d for item in self.examples.by_class[label] for d in self.donors(item, label)[:CROPS_PER_IMAGE]
            ):
                layers = to_canvas(np.dstack([donor.pixels, donor.mask]).astype(np.float32), donor.size)
                content = codec.encode(np.rint(255 * layers.clip(0, 1)).astype(np.uint8), like)
                items.append(ImageItem(name=f"{len(items)}.png", content=content, label=label))
        if lacking := set(self.examples.defects) - {item.label for item in items}:
            raise InputError(f"{self.examples.where}: class {min(lacking)!r} has no visible defect. Check its labels.")
        return replace(self.examples, items=tuple(items), task="classes")
