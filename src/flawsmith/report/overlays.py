"""Labels drawn on their image."""

from collections.abc import Iterable

import cv2
import numpy as np

from flawsmith.data.images import ImageItem
from flawsmith.imaging import codec
from flawsmith.imaging.geometry import Size, resize
from flawsmith.imaging.pixel_space import PixelSpace

NEW, REAL = (255, 70, 40), (40, 200, 255)


def picture_of(item: ImageItem, space: PixelSpace, size: Size) -> np.ndarray:
    """8-bit RGB at `size`."""
    whole = item.preview() if size[0] <= item.preview().shape[0] else item.pixels()
    return np.ascontiguousarray(space.to_stored(space.to_unit(resize(whole, size)), codec.Encoding(size)))


def with_labels(item: ImageItem, space: PixelSpace, size: Size) -> np.ndarray:
    """Outlines run just outside each label, so that they hide none of it. Painted defects are red."""
    picture = picture_of(item, space, size)
    for defect in item.defects:
        if seen := defect.reframed((0, 0, item.size[1], item.size[0]), size):
            seen.draw(mask := np.zeros(size, np.uint8))
            outline = cv2.morphologyEx(
                cv2.dilate(mask, np.ones((3, 3), np.uint8)), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)
            )
            picture[outline > 0] = NEW if defect.painted else REAL
    return picture


def with_findings(item: ImageItem, defects: Iterable[dict]) -> bytes:
    """A JPEG of the image with what `predict` found in it."""
    picture = picture_of(item, PixelSpace.of([item.preview()]), item.size)
    line = max(1, round(max(item.size) / 700))
    for found in defects:
        left, top, right, bottom = map(round, found["box"])
        outlines = found["polygons"] or [[(left, top), (right, top), (right, bottom), (left, bottom)]]
        cv2.polylines(picture, [np.array(points, np.int32) for points in outlines], True, NEW, line)
        caption = f"{found['class'].encode('ascii', 'ignore').decode()} {found['confidence']:.2f}"
        cv2.putText(picture, caption, (left, max(12 * line, top - 3)), cv2.FONT_HERSHEY_SIMPLEX, 0.4 * line, NEW, line)
    return codec.encode(picture, codec.Encoding(item.size, format="JPEG", options={"quality": 90}))
