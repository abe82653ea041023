"""One labelled defect, whatever format it came in."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from flawsmith.imaging.geometry import Size

Box = tuple[float, float, float, float]  # left, top, right and bottom, on pixel edges


@dataclass(frozen=True, eq=False)
class Defect:
    """`mask` covers just the box. Without one, all that is known is the box."""

    label: str
    box: Box
    mask: np.ndarray | None = field(default=None, repr=False)
    record: Any = field(default=None, repr=False)  # the entry as its file had it, for the writer to repeat
    painted: bool = False

    @classmethod
    def from_mask(cls, label: str, mask: np.ndarray, left: int = 0, top: int = 0, **more: Any) -> "Defect | None":
        """The defect in a mask whose corner lies at (left, top); None if the mask is empty."""
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask, np.uint8))
        if not width:
            return None
        box = (left + x, top + y, left + x + width, top + y + height)
        return cls(label, box, mask[y : y + height, x : x + width].astype(bool), **more)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The box in whole pixels, of which there is at least one."""
        left, top = (math.floor(edge + 0.01) for edge in self.box[:2])
        return left, top, max(left + 1, math.ceil(self.box[2] - 0.01)), max(top + 1, math.ceil(self.box[3] - 0.01))

    @property
    def size(self) -> Size:
        left, top, right, bottom = self.bounds
        return bottom - top, right - left

    @property
    def region(self) -> np.ndarray:
        return np.ones(self.size, bool) if self.mask is None else self.mask

    def draw(self, canvas: np.ndarray, value: Any = 1, left: int = 0, top: int = 0) -> None:
        """Set its pixels in a canvas whose corner lies at (left, top)."""
        x, y = self.bounds[0] - left, self.bounds[1] - top
        part = self.region[max(0, -y) : max(0, canvas.shape[0] - y), max(0, -x) : max(0, canvas.shape[1] - x)]
        canvas[max(0, y) :, max(0, x) :][: part.shape[0], : part.shape[1]][part] = value

    def reframed(self, window: tuple[int, int, int, int], size: Size) -> "Defect | None":
        """As it appears when `window` of its image is scaled to `size`; None if it lies outside."""
        left, top, right, bottom = window
        scale = np.array([size[1] / (right - left), size[0] / (bottom - top)] * 2)
        box = ((np.subtract(self.box, (left, top, left, top))) * scale).clip(0, size[::-1] * 2)
        if box[2] <= box[0] or box[3] <= box[1]:
            return None
        if self.mask is None:
            return replace(self, box=tuple(box.tolist()), record=None)
        canvas = np.zeros((bottom - top, right - left), np.uint8)
        self.draw(canvas, 255, left, top)
        scaled = cv2.resize(canvas, size[::-1], interpolation=cv2.INTER_AREA if scale[0] < 1 else cv2.INTER_LINEAR)
        # A defect thinner than a pixel of the new frame keeps its strongest pixels.
        return Defect.from_mask(self.label, scaled > min(127, scaled.max() // 2), painted=self.painted)

    def flipped(self, axes: tuple[int, ...], size: Size) -> "Defect":
        left, top, right, bottom = self.box
        top, bottom = (size[0] - bottom, size[0] - top) if 0 in axes else (top, bottom)
        left, right = (size[1] - right, size[1] - left) if 1 in axes else (left, right)
        mask = None if self.mask is None else np.flip(self.mask, axes)
        return replace(self, box=(left, top, right, bottom), mask=mask, record=None)


def defects_in(label: str, mask: np.ndarray) -> list[Defect]:
    """The separate defects of a mask. Fragments a few pixels apart count as one."""
    mask = mask.astype(np.uint8)
    count, numbered, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(mask, np.ones((5, 5), np.uint8)))
    found = []
    for number in range(1, count):
        left, top, width, height = boxes[number, :4].tolist()
        window = np.s_[top : top + height, left : left + width]
        found.append(Defect.from_mask(label, (numbered[window] == number) & (mask[window] > 0), left, top))
    return [defect for defect in found if defect]
