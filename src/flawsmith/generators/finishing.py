"""Turns a generated picture into a file that only its content could tell from a real one."""

from dataclasses import replace

import numpy as np

from flawsmith.data.images import ImageItem
from flawsmith.imaging import codec
from flawsmith.imaging.geometry import size_of
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.imaging.sharpness import centre_of, match_sharpness


def finish(unit: np.ndarray, like: ImageItem, space: PixelSpace) -> ImageItem:
    """A synthetic item with the class, group, file type, depth, channels and sharpness of `like`."""
    encoding, real, colours = like.encoding, space.to_unit(centre_of(like.pixels())), space.colours
    opaque = replace(space, alpha=False)

    def stored(picture: np.ndarray) -> np.ndarray:
        pixels = opaque.to_stored(picture, encoding)
        if encoding.format in ("JPEG", "WEBP"):
            pixels = codec.decode(codec.encode(pixels, replace(encoding, size=size_of(pixels))))
        return opaque.to_unit(pixels)

    picture = match_sharpness(unit[..., :colours], real[..., :colours], stored)
    return stored_like(np.dstack([picture, unit[..., colours:]]) if space.alpha else picture, like, space)


def stored_like(unit: np.ndarray, like: ImageItem, space: PixelSpace) -> ImageItem:
    """As `finish`, but as sharp as it is."""
    if space.alpha and np.isin(space.to_unit(like.pixels())[..., -1], (0, 1)).all():
        unit = np.dstack([unit[..., :-1], unit[..., -1].round()])  # a cut-out stays one
    content = codec.encode(space.to_stored(unit, like.encoding), like.encoding)
    return ImageItem(name=like.name, content=content, label=like.label, group=like.group, sources=(like,))
