"""Masks to polygons and back, with coordinates on pixel edges as COCO and YOLO have them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as rle

from flawsmith.data.defects import Box, Defect


def bounds_of(points: np.ndarray) -> Box:
    return (*points.min(0).tolist(), *points.max(0).tolist())


def from_polygons(label: str, polygons: Sequence[np.ndarray], box: Box, record: Any) -> Defect:
    """Filled as pycocotools fills them. An outline too thin to hold a pixel stands for its box."""
    plain = Defect(label, box, record=record)
    left, top, right, bottom = plain.bounds
    outlines = [(polygon - (left, top)).ravel().tolist() for polygon in polygons]
    mask = rle.decode(rle.merge(rle.frPyObjects(outlines, bottom - top, right - left)))
    return Defect.from_mask(label, mask, left, top, record=record) or plain


def to_polygons(defect: Defect) -> list[np.ndarray]:
    """The outer edge of each piece, exactly."""
    # At twice the size, the centres of the outermost pixels round to the true edges.
    doubled = cv2.resize(defect.region.astype(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    polygons = []
    for contour in cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        points = (contour[:, 0] + 1) // 2
        polygons.append(points[(points != np.roll(points, 1, 0)).any(1)] + defect.bounds[:2])
    return polygons
