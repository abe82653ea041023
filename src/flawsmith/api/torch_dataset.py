"""Any data set as a torch Dataset."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from flawsmith.api.loading import Source, load
from flawsmith.data.images import survey, typical_size
from flawsmith.data.windowing import default_window
from flawsmith.errors import InputError
from flawsmith.imaging.geometry import Size, resize
from flawsmith.imaging.pixel_space import PixelSpace


class TorchDataset(Dataset):
    """The items of one `split`, real and synthetic alike, as pairs of a float tensor and a target.

    An image is (channels, height, width) from 0 to 1, at `size`; a recording is cut into (channels, `window`).
    The target is a number in `classes`, or with masks and boxes torchvision's dict of `boxes`, `labels` and `masks`.
    """

    def __init__(self, data: Source, size: Size | None = None, split: str = "train", window: int | None = None) -> None:
        self.data = load(data)
        self.classes = list(self.data.classes)
        items = [item for item in self.data.items if item.split == split]
        if not items:
            raise InputError(f"{self.data.where}: has no {split!r} split. Use train, val or test.")
        if self.data.kind == "signals":
            self.window = window or default_window(self.data.real("train") or self.data)
            self.rows = [(i, start) for i in items for start in range(0, i.length - self.window + 1, self.window)]
        else:
            self.rows, self.size, stored = [(item, 0) for item in items], size or typical_size(items), survey(items)
            self.space = PixelSpace(3 if any(own.shape[2] >= 3 for own in stored) else 1, PixelSpace.of(stored).alpha)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[Tensor, Any]:
        item, start = self.rows[index]
        if self.data.kind == "signals":
            return torch.tensor(item.read(start, start + self.window).T), self.classes.index(item.label)
        image = torch.from_numpy(resize(self.space.to_unit(item.pixels()), self.size).clip(0, 1)).permute(2, 0, 1)
        return image, self._located(item) if self.data.annotated else self.classes.index(item.label)

    def _located(self, item: Any) -> dict[str, Tensor]:
        defects = [seen for own in item.defects if (seen := own.reframed((0, 0, *item.size[::-1]), self.size))]
        masks = np.zeros((len(defects), *self.size), np.uint8)
        for defect, mask in zip(defects, masks, strict=True):
            defect.draw(mask)
        return {
            "boxes": torch.tensor([defect.box for defect in defects], dtype=torch.float32).reshape(-1, 4),
            "labels": torch.tensor([self.classes.index(defect.label) for defect in defects], dtype=torch.int64),
            "masks": torch.from_numpy(masks),
        }
