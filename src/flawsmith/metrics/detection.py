"""Scores of a detector, by the COCO rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flawsmith.data.images import ImageItem
from flawsmith.metrics.evidence import Evidence, class_mean, ratio

OVERLAPS, RECALLS, MOST = np.linspace(0.5, 0.95, 10), np.linspace(0, 1, 101), 100


@dataclass(frozen=True)
class Detected(Evidence):
    """Each item has `MOST` slots for detections, of class -1 where empty. `hits` has a flag for each overlap."""

    confidence: np.ndarray
    named: np.ndarray
    hits: np.ndarray
    present: np.ndarray  # (items, classes): the true boxes

    @classmethod
    def of(cls, items: Sequence[ImageItem], classes: tuple[str, ...], detections: Sequence[np.ndarray]) -> "Detected":
        """Detections are rows of left, top, right, bottom, confidence and class number."""
        confidence, named = np.zeros((len(items), MOST)), np.full((len(items), MOST), -1)
        hits, present = np.zeros((len(items), MOST, len(OVERLAPS)), bool), np.zeros((len(items), len(classes)))
        for row, (item, found) in enumerate(zip(items, detections, strict=True)):
            found = found[np.argsort(-found[:, 4], kind="stable")[:MOST]]
            confidence[row, : len(found)], named[row, : len(found)] = found[:, 4], found[:, 5]
            for label in item.present:
                truth = np.array([defect.box for defect in item.defects if defect.label == label])
                own = np.flatnonzero(found[:, 5] == classes.index(label))
                present[row, classes.index(label)], hits[row, own] = len(truth), _matches(found[own, :4], truth)
        return cls(items, classes, confidence, named, hits, present)

    def per_class(self, weights: np.ndarray) -> np.ndarray:
        return self._average_precisions(weights, 1)

    def second_scores(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return {"mAP50-95": class_mean(self._average_precisions(weights, len(OVERLAPS)))}

    def _average_precisions(self, weights: np.ndarray, overlaps: int) -> np.ndarray:
        """(draws, classes), as a mean over the first `overlaps` thresholds."""
        totals = weights @ self.present
        scores = np.where(totals > 0, 0.0, np.nan)
        for number in range(len(self.classes)):
            rows, slots = np.nonzero(self.named == number)
            order = np.argsort(-self.confidence[rows, slots], kind="stable")
            weight = weights[:, rows[order]]
            made = weight.cumsum(1)
            for hit in self.hits[rows[order], slots[order], :overlaps].T:
                right = weight[:, hit].cumsum(1)
                best_later = np.maximum.accumulate(np.nan_to_num(ratio(right, made[:, hit]))[:, ::-1], 1)[:, ::-1]
                # How many of the recall levels each hit is the first to reach.
                reached = np.searchsorted(RECALLS, np.nan_to_num(ratio(right, totals[:, [number]])), "right")
                scores[:, number] += (np.diff(reached, prepend=0) * best_later).sum(1) / len(RECALLS) / overlaps
        return scores


def _matches(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(found, overlaps). In order of confidence, each box takes the free true box that it overlaps most."""
    shared = (
        (np.minimum(found[:, None, 2:], truth[:, 2:]) - np.maximum(found[:, None, :2], truth[:, :2])).clip(0).prod(2)
    )
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (found, truth)]
    overlap = np.nan_to_num(ratio(shared, areas[0][:, None] + areas[1] - shared))
    free, hits = np.ones((len(OVERLAPS), len(truth)), bool), np.zeros((len(found), len(OVERLAPS)), bool)
    for index in np.flatnonzero(overlap.max(1) >= OVERLAPS[0]):
        offers = overlap[index] * free
        hits[index] = offers.max(1) >= OVERLAPS
        free[hits[index], offers.argmax(1)[hits[index]]] = False
    return hits
