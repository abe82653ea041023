"""`classic` for masks and boxes: the whole image cropped, flipped and relit, and its labels with it."""

from dataclasses import replace

import numpy as np

from flawsmith.data.images import ImageItem
from flawsmith.generators.classic import Classic
from flawsmith.imaging.geometry import mirrored


class AnnotatedClassic(Classic):
    def vary(self, source: ImageItem, rng: np.random.Generator) -> ImageItem:
        # The crop holds every defect whole, so that no label is cut down to something too small to see.
        bounds, frame = np.array([defect.bounds for defect in source.defects]), np.array(source.size[::-1])
        first, last = bounds[:, :2].min(0), bounds[:, 2:].max(0)
        share = max(rng.uniform(self.settings["smallest_crop"], 1), ((last - first) / frame).max())
        extent = np.ceil(share * frame).astype(int).clip(max=frame)
        corner = rng.integers((last - extent).clip(0), np.minimum(first, frame - extent) + 1)
        left, top, right, bottom = window = (*corner.tolist(), *(corner + extent).tolist())
        axes = self.framing.random_axes(rng)
        unit = self.space.to_unit(mirrored(source.pixels()[top:bottom, left:right], axes))
        made = self.relit(unit, source, rng)
        moved = filter(None, (defect.reframed(window, source.size) for defect in source.defects))
        defects = [defect.flipped(axes, source.size) for defect in moved]
        return replace(made, present=source.present, read_defects=lambda _: defects)
