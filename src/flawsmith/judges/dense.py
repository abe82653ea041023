"""What the segmenter and the detector share: a working scale, random crops, and fine-tuning."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from typing import ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor

from flawsmith.data.cache import WORKING_SIZE
from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem, ImageSet, pixel_space, typical_size
from flawsmith.imaging.geometry import Size, within_area
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.judges.base import Judge, Settings
from flawsmith.networks.dense import DenseNetwork
from flawsmith.parallel import thread_map
from flawsmith.pretrained import resnet_stages
from flawsmith.training.budget import Budget
from flawsmith.training.device import fast_precision, to_batch
from flawsmith.training.loop import Curves, train
from flawsmith.training.supervised import SupervisedLesson, relit

LARGEST_SIDE, SMALLEST_DEFECT = 1400, 4
HEAD_RATE, BODY_RATE, ZOOM = 4e-3, 2e-4, 0.25
PRIOR_LOGIT = -4.0


class DenseJudge(Judge):
    """`classes` are the defect classes alone."""

    stages: ClassVar[int]
    crop: ClassVar[int]
    batch: ClassVar[int]
    further_outputs: ClassVar[int] = 0
    typical_defect: ClassVar[int]  # images are reduced until the median defect has about this side

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.space = PixelSpace(**settings["space"])
        outputs = len(self.classes) + self.further_outputs
        network = DenseNetwork(resnet_stages(self.stages), self.space.colours, outputs, 16 * self.stages + 16)
        torch.nn.init.constant_(network.head["output"].get_parameter("bias")[: len(self.classes)], PRIOR_LOGIT)
        self.network = self.networks["network"] = network
        self.place()

    @classmethod
    def resolve(cls, real: ImageSet) -> Settings:
        return {
            "classes": [label for label in real.classes if label != real.good],
            "good": real.good,
            "space": asdict(pixel_space(real.items)) | {"alpha": False},
            "scale": working_scale(real, cls.typical_defect),
        }

    def loss(self, output: Tensor, crops: Sequence[tuple[ImageItem, np.ndarray]]) -> Tensor:
        """Each crop is its image, and the affine map from that image at working size."""
        raise NotImplementedError

    @classmethod
    def prepare(cls, items: Sequence[ImageItem], settings: Settings) -> None:
        deque(thread_map(lambda item: working_pixels(item, settings), items), 0)

    def fit(self, data: ImageSet, budget: Budget) -> Curves:
        defects = data.defects

        def batch_loss() -> Tensor:
            rng = np.random.default_rng(int(torch.randint(2**31, ())))
            # Half the crops show a defect, of each class alike. The rest fall anywhere.
            labels = [defects[rng.integers(len(defects))] if row % 2 else None for row in range(self.batch)]
            crops = [self._place_crop(data, label, rng) for label in labels]
            pixels = np.stack([self.warp(working_pixels(item, self.settings), move) for item, move in crops])
            images = to_batch(pixels.reshape(*pixels.shape[:3], -1) / np.float32(255), self.device)
            return self.loss(self.network(relit(images)), crops)

        lesson = SupervisedLesson(self.network.head, batch_loss, HEAD_RATE, self.device)
        lesson.optimiser.add_param_group({"params": list(self.network.stages[1:].parameters()), "lr": BODY_RATE})
        lesson.add_module("body", self.network.stages)
        lesson.recordable = False  # the crops are cut on the host
        return train(lesson, budget, self.full_steps)

    def warp(self, layer: np.ndarray, move: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
        # The map is between pixel edges, and OpenCV's is between centres.
        centred = np.column_stack([move[:, :2], move[:, 2] + 0.5 * move[:, :2].sum(1) - 0.5])
        return cv2.warpAffine(layer, centred, (self.crop, self.crop), borderMode=border)

    def working_size(self, item: ImageItem) -> Size:
        return _scaled(item.size, self.settings["scale"])

    def stretch(self, item: ImageItem) -> np.ndarray:
        """What takes (x, y) of the image to its working size."""
        return np.divide(self.working_size(item), item.size)[::-1]

    @torch.no_grad()
    def respond(self, item: ImageItem) -> Tensor:
        """(outputs, rows, columns) for the whole image."""
        pixels = working_pixels(item, self.settings)
        # Padded to a few common sizes, since kernels are prepared anew for each size.
        padded = np.pad(pixels, [(0, -side % 32) for side in pixels.shape[:2]] + [(0, 0)])
        with fast_precision(self.device):
            output = self.network(to_batch(padded[None] / np.float32(255), self.device))[0]
        rows, columns = (math.ceil(side / self.network.stride) for side in pixels.shape[:2])
        return output[:, :rows, :columns]

    def _place_crop(self, data: ImageSet, label: str | None, rng: np.random.Generator) -> tuple[ImageItem, np.ndarray]:
        items = data.by_class[label] if label else data.items
        item = items[rng.integers(len(items))]
        frame, zoom = np.array(self.working_size(item)[::-1]), math.exp(rng.uniform(-ZOOM, ZOOM))
        centre, half = rng.random(2) * frame, self.crop / 2 / zoom
        if own := [defect for defect in item.defects if defect.label == label]:
            centre = _point_in(own[rng.integers(len(own))], rng) * self.stretch(item) + rng.uniform(-0.6, 0.6, 2) * half
        centre = centre.clip(np.minimum(0.85 * half, frame / 2), np.maximum(frame - 0.85 * half, frame / 2))
        scale = zoom * rng.choice((-1, 1), 2)
        return item, np.column_stack([np.diag(scale), self.crop / 2 - scale * centre])


def working_pixels(item: ImageItem, settings: Settings) -> np.ndarray:
    size, space = _scaled(item.size, settings["scale"]), PixelSpace(**settings["space"])

    def reduced() -> np.ndarray:
        return np.rint(255 * space.to_unit(item.at(size)).clip(0, 1)).astype(np.uint8)

    return WORKING_SIZE.get((item.cache_key, size, space), reduced)


def _scaled(size: Size, scale: float) -> Size:
    return within_area((max(1, round(size[0] * scale)), max(1, round(size[1] * scale))), LARGEST_SIDE)


def working_scale(real: ImageSet, typical_defect: int) -> float:
    """Small enough to be quick and to see a large defect whole, and large enough to keep the small ones."""
    sides = [math.sqrt(math.prod(defect.size)) for item in real.items for defect in item.defects]
    size = typical_size(real.items)
    wanted = min(typical_defect / np.median(sides), within_area(size, 400)[0] / size[0])
    return float(min(1, max(wanted, SMALLEST_DEFECT / np.quantile(sides, 0.1))))


def _point_in(defect: Defect, rng: np.random.Generator) -> np.ndarray:
    tries = rng.integers(defect.size, size=(16, 2))
    row, column = tries[0 if defect.mask is None else defect.mask[tries[:, 0], tries[:, 1]].argmax()]
    return np.add(defect.bounds[:2], (column, row))
