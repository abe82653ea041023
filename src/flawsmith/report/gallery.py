"""Rows of samples beside their nearest real neighbours."""

from dataclasses import dataclass
from typing import Any

from flawsmith.data.dataset import DataSet
from flawsmith.data.images import survey
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.metrics.quality import Quality
from flawsmith.report.pictures import image_uri

SHOWN_CLASSES = 24


@dataclass(frozen=True)
class Pair:
    sample: str
    real: str
    sample_name: str
    real_name: str
    copied: bool


def gallery(train: DataSet, quality: Quality | None, per_class: int) -> dict[str, list[Pair]]:
    """The first samples of each class, not the best ones."""
    if quality is None:
        return {}
    space = PixelSpace.of(survey(train.items))

    def picture(item: Any) -> str:
        return image_uri(space.to_unit(item.preview()), space)

    rows: dict[str, list[Pair]] = {label: [] for label in train.defects[:SHOWN_CLASSES]}
    for found in quality.neighbours:
        row = rows.get(found.sample.label)
        if row is not None and len(row) < per_class:
            row.append(
                Pair(picture(found.sample), picture(found.real), found.sample.name, found.real.name, found.copied)
            )
    return rows
