"""Located defects as the record that `predict` returns."""

from collections.abc import Sequence
from typing import Any

from flawsmith.data.dataset import CLEAN, Item
from flawsmith.data.defects import Defect
from flawsmith.formats.outlines import to_polygons


def findings_record(
    item: Item, found: Sequence[tuple[Defect, float]], good: str | None, alarm: float
) -> dict[str, Any]:
    """`alarm` is the highest score anywhere in the image, found or not."""
    defects = [
        {
            "class": defect.label,
            "confidence": confidence,
            "box": [round(float(edge), 1) for edge in defect.box],
            "polygons": [polygon.tolist() for polygon in to_polygons(defect)] if defect.mask is not None else [],
        }
        for defect, confidence in sorted(found, key=lambda pair: -pair[1])
    ]
    overall = defects[0] if defects else {"class": good or CLEAN, "confidence": 1 - alarm}
    return {"file": item.name, "class": overall["class"], "confidence": overall["confidence"], "defects": defects}
