"""`remix`: real images reshaped and relit, as far as each class stays itself."""

from dataclasses import replace

import cv2
import numpy as np

from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.generators.base import Settings
from flawsmith.generators.finishing import stored_like
from flawsmith.generators.invariance import safe_changes
from flawsmith.generators.mixes import remix_strength
from flawsmith.generators.varied import Varied
from flawsmith.imaging.geometry import blur, mirrored, resize
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.imaging.variation import Stretch, retoned, shaded, zoomed
from flawsmith.painting.windows import cut, surrounding_level, window_around

# How far each change goes at full strength, in log units.
ZOOM, STRETCH, LABELLED_STRETCH, EXPOSURE, SHADING, CONTRAST, SEVERITY = 0.2, 0.2, 0.35, 0.45, 0.35, 0.2, 0.4
TURN_CHANCE, LAMPS = 0.25, 3
# A change that might turn a class into another keeps this share of its reach.
CAUTION = 0.15


class Remix(Varied):
    """The clean class is remixed like any other, or the changes themselves would become a mark of a defect."""

    varies_clean = True

    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        found = super().resolve(data, given)
        if data.annotated:
            return found | {"strength": 1.0}
        return found | {"strength": remix_strength(data), "safe": safe_changes(data, PixelSpace(**found["space"]))}

    def vary(self, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        return (self._with_labels if self.examples.annotated else self._whole)(source, rng)

    def notes(self) -> list[str]:
        return [
            f"{label} kept its {' and '.join(kept)}, which may be what tells it from another class."
            for label, own in self.settings.get("safe", {}).items()
            if (kept := [change for change, safe in own.items() if not safe])
        ]

    def _whole(self, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        safe, strength = self.settings["safe"][source.label], self.settings["strength"]
        reach = {change: strength * (1 if allowed else CAUTION) for change, allowed in safe.items()}
        pixels = self.framing.flip(source.pixels(), rng) if safe["mirroring"] else source.pixels()
        turns = safe["direction"] and safe["mirroring"] and self.can_turn(source)
        if rng.random() < TURN_CHANCE * strength * turns:
            pixels = resize(np.ascontiguousarray(np.rot90(pixels)), source.size)
        # Beside a clean class a defect may be one small spot, which a crop could lose.
        if not self.framing.fixed and not self.examples.good:
            share = _gain(ZOOM * reach["size"], rng) * _gain(STRETCH * reach["size"] / 2, rng) ** np.array([1, -1])
            pixels = zoomed(pixels, share, rng.uniform(-1, 1, 2) * np.abs(1 - share) / 2)
        else:
            pixels = Stretch.random(source.size, STRETCH * reach["size"] / (1 + self.framing.fixed), rng).apply(pixels)
        return self._retoned(self.space.to_unit(pixels), source, rng, reach["brightness"], reach["contrast"])

    def _with_labels(self, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        unit, strength = self.space.to_unit(source.pixels()), self.settings["strength"]
        for defect in source.defects:
            _scale_severity(unit[..., : self.space.colours], defect, _gain(SEVERITY * strength, rng))
        stretch = Stretch.random(source.size, LABELLED_STRETCH * strength, rng)
        axes = self.framing.random_axes(rng)
        unit = mirrored(stretch.apply(unit), axes)
        defects = [_stretched(defect, stretch).flipped(axes, source.size) for defect in source.defects]
        # Where labels mark the defects, any part's exposure is one that this part could have had.
        other = self.examples.items[rng.integers(len(self.examples))]
        unit[..., : self.space.colours] *= np.clip(self._light(other) / self._light(source), 0.5, 2) ** strength
        made = self._retoned(unit, source, rng, strength / 3, strength)
        return replace(made, present=source.present, read_defects=lambda _: defects)

    def _light(self, item: ImageItem) -> float:
        return float(self.space.to_unit(item.preview()[::4, ::4])[..., : self.space.colours].mean()) + 0.02

    def _retoned(
        self, unit: np.ndarray, source: ImageItem, rng: np.random.Generator, light: float, contrast: float
    ) -> ImageItem:
        colours = unit[..., : self.space.colours]
        gains = _gain(EXPOSURE * light, rng), _gain(CONTRAST * contrast, rng), _gain(CONTRAST * contrast, rng)
        unevenness = SHADING * light * rng.random() * rng.standard_normal((LAMPS, LAMPS), np.float32)
        colours[:] = shaded(retoned(np.ascontiguousarray(colours), *gains), unevenness)
        return stored_like(unit, source, self.space)


def _gain(reach: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(-reach, reach)))


def _scale_severity(colours: np.ndarray, defect: Defect, gain: float) -> None:
    """Make a defect with a mask fainter or stronger where it is."""
    if defect.mask is not None:
        left, top, right, bottom = window = window_around(defect.bounds)
        defect.draw(mask := np.zeros((bottom - top, right - left), np.float32), 1, left, top)
        pixels, (x0, y0, x1, y1) = cut(colours, window), defect.bounds
        change = (gain - 1) * (mask * blur(mask, 1))[..., None] * (pixels - surrounding_level(pixels, mask == 0))
        own = colours[y0:y1, x0:x1]
        own += change[y0 - top :, x0 - left :][: own.shape[0], : own.shape[1]]


def _stretched(defect: Defect, stretch: Stretch) -> Defect:
    boxed = Defect(defect.label, stretch.box(defect.box))
    if defect.mask is not None:
        left, top, right, bottom = boxed.bounds
        places = stretch.sources(np.arange(top, bottom), np.arange(left, right))
        across, down = (axis - corner for axis, corner in zip(places, defect.bounds[:2], strict=True))
        moved = cv2.remap(defect.mask.astype(np.float32), across, down, cv2.INTER_LINEAR)
        # A defect thinner than a pixel of the new frame keeps its strongest pixels.
        return Defect.from_mask(defect.label, moved > min(0.5, moved.max() / 2), left, top) or boxed
    return boxed
