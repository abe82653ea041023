"""A second GAN that adds full-resolution detail to an enlarged canvas. It trains on small crops of real images."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from flawsmith.data.images import ImageItem, ImageSet
from flawsmith.imaging.framing import Framing
from flawsmith.imaging.geometry import Size, blur, random_crop, resize, within_area
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.networks.styled import StyledUNet
from flawsmith.pretrained import frozen_stages
from flawsmith.seeds import random_stream
from flawsmith.training.device import from_batch, to_batch
from flawsmith.training.lesson import Lesson
from flawsmith.training.projected import ProjectedLesson

LARGEST_SIDE = 512
CROP, CROPS, IMAGES = 64, 1200, 180
# The detail is worked on in units of its own amplitude, which differs tenfold between surfaces.
# This many of those units span half the pixel range.
UNITS = 4.0
FIDELITY_WEIGHT = 4.0


class Detailer(nn.Module):
    def __init__(self, space: PixelSpace, canvas: Size, classes: list[str]) -> None:
        super().__init__()
        self.space, self.canvas, self.classes = space, canvas, classes
        self._amplitudes: dict[ImageItem, float] = {}
        self.network = StyledUNet(2 * space.channels, space.channels, len(classes), 1, (24, 48, 64))

    def lesson(self, data: ImageSet, framing: Framing, device: torch.device) -> Lesson:
        data = data.at_most(max(2, IMAGES // len(self.classes)))
        sizes = [within_area(item.size, LARGEST_SIDE) for item in data.items]
        height, width = (max(16, min(CROP, int(side))) for side in np.min(sizes, axis=0))
        crops, amplitudes, numbers = [], [], []
        for item in data.items:
            rng = random_stream("detail", item.name)
            blurry, detail = self._pair(item, at_least=(height, width))
            amplitude = _amplitude(detail)
            layers = np.concatenate([self._inputs(blurry, amplitude), _in_units(detail, amplitude)], 2)
            for _ in range(min(32, CROPS // len(data) + 1)):
                crops.append(framing.flip(random_crop(layers, (height, width), rng), rng))
                amplitudes.append(amplitude)
                numbers.append(self.classes.index(item.label))
        channels = self.space.channels
        inputs, details = to_batch(np.stack(crops), device).split([2 * channels, channels], 1)
        edges, labels = inputs[:, channels:], torch.tensor(numbers, device=device)
        conditions = _condition(amplitudes, device)

        def forge(network: nn.Module, rows: Tensor) -> tuple[Tensor, Tensor]:
            detail = network(inputs[rows], labels[rows], conditions[rows])
            return edges[rows] + detail, FIDELITY_WEIGHT * F.l1_loss(detail, details[rows])

        stages = frozen_stages(2, self.space.colours, device)
        return ProjectedLesson(self.network, forge, stages, edges + details, labels, batch=8)

    def enlarge(self, small: np.ndarray, like: ImageItem, device: torch.device) -> np.ndarray:
        """`small` with as much detail as `like` has, at that image's size up to `LARGEST_SIDE`."""
        if like not in self._amplitudes:
            self._amplitudes[like] = _amplitude(self._pair(like)[1])
        amplitude = self._amplitudes[like]
        blurry = _enlarged(small, within_area(like.size, LARGEST_SIDE))
        inputs = to_batch(self._inputs(blurry, amplitude)[None], device)
        label = torch.tensor([self.classes.index(like.label)], device=device)
        detail = from_batch(self.network(inputs, label, _condition([amplitude], device)))[0]
        return blurry + _without_grid(detail - 0.5, self.network.multiple) * (2 * UNITS * amplitude)

    def _pair(self, item: ImageItem, at_least: Size = (1, 1)) -> tuple[np.ndarray, np.ndarray]:
        """A real image as the canvas would show it, and the detail that this loses."""
        height, width = np.maximum(within_area(item.size, LARGEST_SIDE), at_least).tolist()
        real = self.space.to_unit(item.at((height, width)))
        blurry = _enlarged(resize(real, self.canvas), (height, width))
        return blurry, real - blurry

    def _inputs(self, blurry: np.ndarray, amplitude: float) -> np.ndarray:
        edges = blurry - blur(blurry, blurry.shape[0] / self.canvas[0])
        return np.concatenate([blurry, _in_units(edges, amplitude)], 2)


def _enlarged(small: np.ndarray, size: Size) -> np.ndarray:
    """Without the finest chequer, which a pixel shuffle leaves and enlarging would show."""
    swing = np.array([1, -2, 1], np.float32) / 4
    return resize(small - cv2.sepFilter2D(small, -1, swing, swing).reshape(small.shape), size)


def _without_grid(detail: np.ndarray, period: int) -> np.ndarray:
    """Without what repeats from block to block: the trace of the network's strides."""
    rows, columns = (side // period for side in detail.shape[:2])
    if rows * columns < 64:
        return detail
    block = np.median(detail[: rows * period, : columns * period].reshape(rows, period, columns, period, -1), (0, 2))
    return detail - np.tile(block, (rows + 1, columns + 1, 1))[: detail.shape[0], : detail.shape[1]]


def _amplitude(detail: np.ndarray) -> float:
    return float(detail.std()) + 1e-3


def _in_units(signed: np.ndarray, amplitude: float) -> np.ndarray:
    return 0.5 + signed / (2 * UNITS * amplitude)


def _condition(amplitudes: list[float], device: torch.device) -> Tensor:
    return 3 * (torch.tensor(amplitudes, device=device)[:, None] / 0.02).log()
