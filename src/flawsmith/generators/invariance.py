"""Finds which changes a class can take: those that do not make its examples look like another class."""

from collections.abc import Callable
from functools import partial

import numpy as np

from flawsmith.data.cache import PREVIEWS
from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.imaging.geometry import resize
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.imaging.variation import retoned, shaded, zoomed
from flawsmith.metrics.distribution import squared_distances
from flawsmith.metrics.features import embed_pictures

EXAMPLES, SIDE = 4, 128
# A change is unsafe for a class if it moves more than this share of its examples nearer to another class.
TOLERATED = 0.4
# Pretrained features are nearly blind to brightness. A doubling of it counts like this share of their length.
BRIGHTNESS_WEIGHT = 0.8

PROBES: dict[str, list[Callable[[np.ndarray], np.ndarray]]] = {
    "direction": [lambda unit: np.ascontiguousarray(np.rot90(unit))],
    "mirroring": [np.flipud, np.fliplr],
    "size": [partial(zoomed, share=np.full(2, share), shift=np.zeros(2)) for share in (0.75, 1.4)],
    "brightness": [
        *(partial(retoned, exposure=gain, contrast=1, grain=1) for gain in (0.7, 1.4)),
        partial(shaded, unevenness=np.pad(np.full((1, 1), -0.35, np.float32), 1)),
    ],
    "contrast": [partial(retoned, exposure=1, contrast=gain, grain=1) for gain in (0.55, 1.8)],
}


def safe_changes(data: ImageSet, space: PixelSpace) -> dict[str, dict[str, bool]]:
    """For each class, whether its direction, mirroring, size, brightness and contrast may change."""
    items = data.at_most(EXAMPLES).items
    labels = np.array([item.label for item in items])
    looks = np.stack([PREVIEWS.get((own.cache_key, "probes", space), partial(_looks, own, space)) for own in items])
    # (item, probe). An example's own unchanged picture counts for its class.
    strays = np.stack(
        [labels[squared_distances(probe, looks[:, 0]).argmin(1)] != labels for probe in looks.swapaxes(0, 1)[1:]], 1
    )
    changes = np.array([change for change, probes in PROBES.items() for _ in probes])
    return {
        label: {change: bool(own[changes == change].max() <= TOLERATED) for change in PROBES}
        for label in dict.fromkeys(labels.tolist())
        for own in [strays[labels == label].mean(0)]
    }


def _looks(item: ImageItem, space: PixelSpace) -> np.ndarray:
    """The features of the image, and then of each probe of it."""
    unit = np.ascontiguousarray(resize(space.to_unit(item.preview()), (SIDE, SIDE))[..., : space.colours])
    pictures = np.stack([unit, *(probe(unit) for probes in PROBES.values() for probe in probes)]).clip(0, 1)
    features = embed_pictures(pictures, "resnet18", space)
    brightness = BRIGHTNESS_WEIGHT * np.log2(pictures.mean((1, 2, 3)) + 0.02)
    return np.column_stack([features / np.linalg.norm(features, axis=1, keepdims=True), brightness])
