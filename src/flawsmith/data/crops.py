"""Defects cut out of their images, as a data set of classes."""

from dataclasses import replace

from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.imaging import codec
from flawsmith.imaging.geometry import resize, within_area

SMALLEST_SIDE, LARGEST_SIDE, CONTEXT = 32, 224, 1.6
PER_IMAGE = 3


def defect_crops(data: ImageSet) -> ImageSet:
    """Each crop has its whole image as its source. Of an image that we painted on, only the new defects count."""
    crops = [
        _crop(item, defect)
        for item in data.items
        for defect in ([own for own in item.defects if own.painted] or item.defects)[:PER_IMAGE]
    ]
    return replace(data, items=tuple(crops), task="classes")


def _crop(item: ImageItem, defect: Defect) -> ImageItem:
    height, width = (min(side, max(SMALLEST_SIDE, round(CONTEXT * max(defect.size)))) for side in item.size)
    left = min(max(0, round(defect.box[0] + defect.box[2] - width) // 2), item.size[1] - width)
    top = min(max(0, round(defect.box[1] + defect.box[3] - height) // 2), item.size[0] - height)
    size = within_area((height, width), LARGEST_SIDE)
    pixels = resize(item.pixels()[top : top + height, left : left + width], size)
    content = codec.encode(pixels, codec.Encoding(size, pixels.shape[2], item.encoding.bits, "TIFF"))
    inside = defect.reframed((left, top, left + width, top + height), size)
    return ImageItem.labelled(
        [inside] if inside else [], name=item.name, content=content, label=defect.label, sources=(item,)
    )
