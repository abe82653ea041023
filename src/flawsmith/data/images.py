"""One image with its labels."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from flawsmith.data.cache import FULL_SIZE, PREVIEWS
from flawsmith.data.dataset import DataSet, Item
from flawsmith.data.defects import Defect
from flawsmith.errors import InputError
from flawsmith.imaging import codec
from flawsmith.imaging.geometry import Size, resize, within_area
from flawsmith.imaging.pixel_space import PixelSpace, without_alpha
from flawsmith.parallel import thread_map

PREVIEW_SIDE = 224
SURVEYED = 128


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageItem(Item):
    """With masks or boxes, `label` is the main class, and `present` has every class that the labels name."""

    present: frozenset[str] = frozenset()
    read_defects: Callable[["ImageItem"], Sequence[Defect]] | None = field(default=None, repr=False)

    @classmethod
    def labelled(cls, defects: Sequence[Defect], **fields: Any) -> "ImageItem":
        return cls(present=frozenset(defect.label for defect in defects), read_defects=lambda _: defects, **fields)

    @property
    def labels(self) -> frozenset[str]:
        return self.present or frozenset({self.label})

    @cached_property
    def defects(self) -> Sequence[Defect]:
        return self.read_defects(self) if self.read_defects else ()

    @cached_property
    def encoding(self) -> codec.Encoding:
        with self._naming_errors():
            return codec.read_encoding(self.content)

    @property
    def size(self) -> Size:
        return self.encoding.size

    def pixels(self) -> np.ndarray:
        """Upright (height, width, channels), in the file's own depth. The array is shared, so it is read-only."""
        return FULL_SIZE.get(self.cache_key, self._decode)

    def preview(self) -> np.ndarray:
        """Like `pixels`, reduced to the area that whole-image work needs."""
        return PREVIEWS.get(self.cache_key, lambda: self.at(within_area(self.size, PREVIEW_SIDE)))

    def at(self, size: Size) -> np.ndarray:
        """Decoded anew, and much faster than `pixels` if it is a large JPEG."""
        return resize(self._decode(size), size)

    def covering(self, size: Size) -> np.ndarray:
        """The preview, unless that has less detail than `size` can show."""
        return self.preview() if within_area(size, PREVIEW_SIDE + 1) == size else self.pixels()

    def check(self) -> None:
        self.preview()
        _ = self.defects

    def _decode(self, at_least: Size | None = None) -> np.ndarray:
        with self._naming_errors():
            return codec.decode(self.content, at_least)

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.where}: {error}.") from None
        except codec.DAMAGED as error:
            raise InputError(f"{self.where}: cannot be read ({error}). Replace or remove the file.") from None


ImageSet = DataSet[ImageItem]


def survey(items: Sequence[ImageItem]) -> list[np.ndarray]:
    """Previews of enough items, evenly spread, to tell what the rest are like."""
    return list(thread_map(ImageItem.preview, _spread(items)))


def pixel_space(items: Sequence[ImageItem]) -> PixelSpace:
    """The range of 16-bit files is taken at full size, since a small defect may hold their only extreme values."""

    def extremes(item: ImageItem) -> np.ndarray:
        colours = without_alpha(item.pixels())
        return np.array([[[colours.min()], [colours.max()]]])

    deep = [item for item in _spread(items) if item.encoding.bits == 16]
    ranges = thread_map(lambda item: PREVIEWS.get((item.cache_key, "range"), lambda: extremes(item)), deep)
    return PixelSpace.of([*survey(items), *ranges])


def typical_size(items: Sequence[ImageItem]) -> Size:
    height, width = np.median([item.size for item in items], axis=0)
    return round(height), round(width)


def thumbnails(items: Sequence[ImageItem], space: PixelSpace, size: Size) -> np.ndarray:
    """The items as one (count, height, width, channels) array in `space`."""
    return np.stack(list(thread_map(lambda item: resize(space.to_unit(item.covering(size)), size), items)))


def _spread(items: Sequence[ImageItem]) -> Sequence[ImageItem]:
    return items[:: -(-len(items) // SURVEYED)]
