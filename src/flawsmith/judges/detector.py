"""The judge for boxes: each cell near a box's centre names its class and its four edges (after FCOS and TTFNet)."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from flawsmith.data.images import ImageItem
from flawsmith.judges.boxes import BoxJudge
from flawsmith.judges.dense import DenseJudge
from flawsmith.progress import listener

FAINTEST, CANDIDATES, MOST, SAME_BOX = 0.03, 300, 40, 0.4
# A box's heat falls off from its centre with this share of its side.
SPREAD = 1 / 5


class Detector(DenseJudge, BoxJudge):
    name = "detector"
    description = "a one-stage detector fine-tuned from ResNet-18, with flips, zooms and relighting"
    full_steps, stages, crop, batch, further_outputs, typical_defect = 400, 3, 112, 10, 4, 40

    def loss(self, output: Tensor, crops: Sequence[tuple[ImageItem, np.ndarray]]) -> Tensor:
        from torchvision.ops import generalized_box_iou_loss  # slow to import, and only this judge needs it

        targets = [self._targets(item, move, output.shape[2]) for item, move in crops]
        heat, boxes, weights = (
            torch.as_tensor(np.stack(part), device=self.device) for part in zip(*targets, strict=True)
        )
        logits = output[:, :-4]
        # Quality focal loss: cells that are already right count for little.
        naming = F.binary_cross_entropy_with_logits(logits, heat, reduction="none") * (logits.sigmoid() - heat).square()
        placing = generalized_box_iou_loss(self._boxes(output[:, -4:]), boxes) * weights
        return 4 * naming.sum() / heat.sum().clamp(min=1) + 2 * placing.sum() / weights.sum().clamp(min=1)

    def detect(self, items: Sequence[ImageItem]) -> Iterator[np.ndarray]:
        from torchvision.ops import batched_nms

        for done, item in enumerate(items):
            listener().update("scoring", done / len(items))
            output = self.respond(item).cpu()
            boxes, chances = self._boxes(output[None, -4:]).reshape(-1, 4), output[:-4].sigmoid().flatten()
            scores, places = chances.topk(min(CANDIDATES, int((chances > FAINTEST).sum())))
            found, labels = boxes[places % len(boxes)], places // len(boxes)
            kept = batched_nms(found, scores, labels, SAME_BOX)[:MOST]
            corners = (found[kept].numpy() / np.tile(self.stretch(item), 2)).clip(0, item.size[::-1] * 2)
            yield np.column_stack([corners, scores[kept], labels[kept]])

    def _boxes(self, reaches: Tensor) -> Tensor:
        """(count, 4, rows, columns) of log distances become (count, rows, columns, 4) of corners."""
        stride = self.network.stride
        y, x = torch.meshgrid(
            *(torch.arange(side, device=reaches.device) + 0.5 for side in reaches.shape[2:]), indexing="ij"
        )
        centres, distances = (
            stride * torch.stack([x, y], -1),
            2 * stride * reaches.clamp(max=5).exp().permute(0, 2, 3, 1),
        )
        return torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], -1)

    def _targets(self, item: ImageItem, move: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        stride = self.network.stride
        heat = np.zeros((len(self.classes), cells, cells), np.float32)
        boxes, weights = (
            np.tile(np.array([0, 0, 1, 1], np.float32), (cells, cells, 1)),
            np.zeros((cells, cells), np.float32),
        )
        centres = stride * (np.arange(cells) + 0.5)
        for defect in sorted(item.defects, key=lambda own: -own.size[0] * own.size[1]):
            corners = np.reshape(defect.box, (2, 2)) * self.stretch(item) * move.diagonal() + move[:, 2]
            low, high = corners.min(0).clip(0, self.crop), corners.max(0).clip(0, self.crop)
            if (high - low).min() < 1:
                continue
            sigma = np.maximum(SPREAD * (high - low), stride / 3)
            across, down = np.exp(-0.5 * ((centres - (low + high)[:, None] / 2) / sigma[:, None]) ** 2)
            bump = np.outer(down / down.max(), across / across.max())
            own = heat[self.classes.index(defect.label)]
            np.maximum(own, bump, out=own)
            near = bump > 0.3
            boxes[near], weights[near] = (*low, *high), bump[near] / bump[near].sum()
        return heat, boxes, weights
