"""Rows of samples beside their nearest real neighbours."""

from dataclasses import dataclass
from typing import Any

from flawsmith.data.dataset import DataSet
from flawsmith.data.images import pixel_space
from flawsmith.imaging.geometry import Size
from flawsmith.metrics.quality import Quality
from flawsmith.report.overlays import with_labels
from flawsmith.report.pictures import image_uri

SHOWN_CLASSES, SHOWN_SAMPLES, LONG_SIDE = 24, 6, 240


@dataclass(frozen=True)
class Column:
    """One sample: a picture and a file name under each row's heading."""

    pictures: dict[str, tuple[str, str]]
    copied: bool


def gallery(train: DataSet, quality: Quality | None) -> dict[str, list[Column]]:
    """The first samples of each class, not the best ones."""
    if quality is None or train.kind != "images":
        return {}
    space = pixel_space(train.items)

    def picture(item: Any) -> tuple[str, str]:
        return image_uri(with_labels(item, space, _shown_size(item.size))), item.name

    rows: dict[str, list[Column]] = {label: [] for label in train.defects[:SHOWN_CLASSES]}
    for found in quality.neighbours:
        row = rows.get(found.sample.label)
        if row is not None and len(row) < SHOWN_SAMPLES:
            # With masks or boxes the samples are crops, which have their whole image as their source.
            whole = {"whole": picture(found.sample.sources[0])} if train.annotated else {}
            row.append(
                Column(whole | {"synthetic": picture(found.sample), "nearest real": picture(found.real)}, found.copied)
            )
    return rows


def _shown_size(size: Size) -> Size:
    height, width = (max(1, round(side * LONG_SIDE / max(size))) for side in size)
    return height, width
