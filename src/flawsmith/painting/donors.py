"""Real defects, cut out and ready to move."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.imaging.geometry import Size, blur, size_of
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.painting.windows import cut, depth, margins, solid, surrounding_level, window_around

# Within this many pixels of the image's edge, or this share of its side, a defect belongs to that edge.
TOUCHING, TOUCHING_SHARE = 3, 0.05
# In a box, the pixels that differ from the surface by this many times its own variation are the defect.
SALIENT = 2.5


@dataclass(frozen=True, eq=False)
class Donor:
    """`pixels` and `mask` cover the window around the defect."""

    item: ImageItem
    defect: Defect
    pixels: np.ndarray
    mask: np.ndarray

    @classmethod
    def of(cls, item: ImageItem, defect: Defect, space: PixelSpace) -> "Donor":
        window = window_around(defect.bounds)
        pixels = space.to_unit(cut(item.pixels(), window))[..., : space.colours]
        defect.draw(labelled := np.zeros(item.size, np.uint8))
        # Mirrored like the pixels, so that a defect on the edge has no false surface beyond it.
        mask = cut(labelled, window) > 0
        return cls(item, defect, pixels, mask if defect.mask is not None else _estimate_mask(pixels, mask))

    @property
    def size(self) -> Size:
        return self.defect.size

    @cached_property
    def gaps(self) -> np.ndarray:
        """(axis, side): the pixels between the defect and the top and bottom edge, then the left and right."""
        left, top, right, bottom = self.defect.bounds
        return np.array([[top, self.item.size[0] - bottom], [left, self.item.size[1] - right]])

    @cached_property
    def touches(self) -> np.ndarray:
        return self.gaps <= np.maximum(TOUCHING, TOUCHING_SHARE * np.array(self.item.size))[:, None]

    @cached_property
    def surface(self) -> np.ndarray:
        """What the surface under it probably looked like, without the grain."""
        return surrounding_level(self.pixels, ~cv2.dilate(self.mask.astype(np.uint8), None).astype(bool))  # type: ignore[call-overload]

    @cached_property
    def radius(self) -> float:
        return float(depth(self.mask).max())

    @cached_property
    def contrast(self) -> float:
        return float(np.abs(self.pixels - self.surface)[self.mask].mean())

    @cached_property
    def distinct(self) -> bool:
        """Whether it is a thing of its own, and not the surface's texture in another shade."""
        around = np.abs(self.pixels - self.surface)[~self.mask]
        return bool(around.size) and self.contrast > 2 * float(np.median(around))

    @cached_property
    def filled(self) -> np.ndarray:
        """The window with the defect mirrored out over its surroundings, so that any new outline is full."""
        outside = (~self.mask).astype(np.uint8)
        labels = cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
        nearest = np.argwhere(self.mask)[labels.astype(int) - 1]
        mirrored = (2 * nearest - np.moveaxis(np.indices(self.mask.shape), 0, 2)).clip(
            0, np.subtract(self.mask.shape, 1)
        )
        rows, columns = np.moveaxis(
            np.where(self.mask[mirrored[..., 0], mirrored[..., 1], None], mirrored, nearest), 2, 0
        )
        return self.pixels[rows, columns]

    @cached_property
    def hides_others(self) -> bool:
        """Whether moving it would carry along a defect of another class, without a label."""
        others = np.zeros(self.mask.shape, bool)
        for other in self.item.defects:
            if other.label != self.defect.label:
                other.draw(others, True, *window_around(self.defect.bounds)[:2])
        return bool(others[self.mask].mean() > 0.05)

    def flipped(self, axes: tuple[int, ...]) -> "Donor":
        if axes not in self._flips:
            pixels, mask = (np.ascontiguousarray(np.flip(layer, axes)) for layer in (self.pixels, self.mask))
            self._flips[axes] = replace(
                self, defect=self.defect.flipped(axes, self.item.size), pixels=pixels, mask=mask
            )
        return self._flips[axes]

    @cached_property
    def _flips(self) -> dict[tuple[int, ...], "Donor"]:
        return {(): self}


def _estimate_mask(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """What stands out inside a box. A defect that is a texture has no outline, and gets the whole box."""
    if box.all():
        return box
    sigma = max(0.6, min(size_of(box)) / 60)
    difference = np.abs(blur(pixels - surrounding_level(pixels, ~box), sigma)).max(2)
    variation = 1.48 * np.median(difference[~box]) + 1 / 255
    salient = (box & (difference > SALIENT * variation)).astype(np.uint8)
    if not salient.any():
        return box
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(2 * sigma) + 1,) * 2)
    mask = solid(cv2.dilate(salient, reach) > 0) & box
    *_, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return mask if width * height > 0.5 * box.sum() and mask.sum() > 0.15 * box.sum() else box


def box_mask(size: Size) -> np.ndarray:
    """The defect's box inside its window."""
    return np.pad(np.ones(size, bool), [(margin, margin) for margin in margins(size)])
