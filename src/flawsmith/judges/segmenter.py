"""The judge for masks."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from flawsmith.data.cache import WORKING_SIZE
from flawsmith.data.defects import defects_in
from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.judges.dense import DenseJudge
from flawsmith.judges.findings import findings_record
from flawsmith.metrics.segmentation import BINS, Segmented, score_bins
from flawsmith.progress import listener
from flawsmith.training.losses import dice_loss

# The answer is doubled and scored at half the working size, where most of its detail ends.
SCORED_STRIDE = 2


class Segmenter(DenseJudge):
    name = "segmenter"
    metric = "pixel AP"
    description = "a segmenter fine-tuned from ResNet-18, with flips, zooms and relighting"
    full_steps, stages, crop, batch, typical_defect = 300, 2, 96, 12, 40

    def loss(self, output: Tensor, crops: Sequence[tuple[ImageItem, np.ndarray]]) -> Tensor:
        truth = np.zeros((len(crops), len(self.classes), self.crop, self.crop), np.float32)
        for row, (item, move) in enumerate(crops):
            for label in item.present:
                truth[row, self.classes.index(label)] = self.warp(self._coverage(item, label), move)
        # Each cell learns the share of it that is defect, so that specks smaller than a cell still count.
        target = F.avg_pool2d(torch.as_tensor(truth, device=self.device) / 255, self.network.stride)
        return len(self.classes) * F.binary_cross_entropy_with_logits(output, target) + dice_loss(
            output.sigmoid(), target
        )

    def examine(self, data: ImageSet) -> Segmented:
        counts = np.zeros((len(data), len(self.classes), 2, BINS), np.float32)
        for row, item in enumerate(data.items):
            listener().update("scoring", row / len(data))
            bins = score_bins(self._logits(item))
            for number, label in enumerate(self.classes):
                if label in item.present:
                    coverage = cv2.resize(self._coverage(item, label), bins.shape[:0:-1], interpolation=cv2.INTER_AREA)
                    bins[number] += BINS * (coverage > min(127, coverage.max() // 2))
                counts[row, number] = np.bincount(bins[number].ravel(), minlength=2 * BINS).reshape(2, BINS)
        return Segmented(data.items, self.classes, counts)

    def predict(self, data: ImageSet) -> Iterator[dict[str, Any]]:
        for item in data.items:
            chances, found = 1 / (1 + np.exp(-self._logits(item))), []
            for label, own in zip(self.classes, chances, strict=True):
                if own.max() > 0.5:
                    full = cv2.resize(own, item.size[::-1], interpolation=cv2.INTER_LINEAR)
                    for defect in defects_in(label, full > 0.5):
                        left, top, right, bottom = defect.bounds
                        found.append((defect, float(full[top:bottom, left:right][defect.region].max())))
            yield findings_record(item, found, self.settings["good"], float(chances.max()))

    def _logits(self, item: ImageItem) -> np.ndarray:
        factor = self.network.stride // SCORED_STRIDE
        height, width = (-(-side // SCORED_STRIDE) for side in self.working_size(item))
        finer = F.interpolate(self.respond(item)[None], scale_factor=factor, mode="bilinear")
        return finer[0, :, :height, :width].contiguous().cpu().numpy()

    def _coverage(self, item: ImageItem, label: str) -> np.ndarray:
        size = self.working_size(item)

        def drawn() -> np.ndarray:
            mask = np.zeros(item.size, np.uint8)
            for defect in item.defects:
                if defect.label == label:
                    defect.draw(mask, 255)
            return cv2.resize(mask, size[::-1], interpolation=cv2.INTER_AREA)

        return WORKING_SIZE.get((item.cache_key, size, label), drawn)
