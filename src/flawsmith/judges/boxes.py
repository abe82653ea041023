"""Scoring and predicting, for any judge that finds boxes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.judges.base import Judge
from flawsmith.judges.findings import findings_record
from flawsmith.metrics.detection import Detected

REPORTED_CONFIDENCE = 0.3


class BoxJudge(Judge):
    metric = "mAP50"

    def detect(self, items: Sequence[ImageItem]) -> Iterator[np.ndarray]:
        """For each image, rows of left, top, right, bottom, confidence and class number."""
        raise NotImplementedError

    def examine(self, data: ImageSet) -> Detected:
        return Detected.of(data.items, self.classes, list(self.detect(data.items)))

    def predict(self, data: ImageSet) -> Iterator[dict[str, Any]]:
        for item, rows in zip(data.items, self.detect(data.items), strict=True):
            sure = rows[rows[:, 4] >= REPORTED_CONFIDENCE].tolist()
            found = [(Defect(self.classes[int(row[5])], tuple(row[:4])), row[4]) for row in sure]
            yield findings_record(item, found, self.settings["good"], float(rows[:, 4].max(initial=0)))
