"""Any data set as a torch Dataset."""

import torch
from torch import Tensor
from torch.utils.data import Dataset

from flawsmith.api.loading import Source, load
from flawsmith.data.images import survey, typical_size
from flawsmith.errors import InputError
from flawsmith.imaging.geometry import Size, resize
from flawsmith.imaging.pixel_space import PixelSpace


class TorchDataset(Dataset):
    """Pairs of a float image, (channels, height, width) from 0 to 1, and its number in `classes`.

    All images come at `size`, by default the typical one. Only `split` is served, real and synthetic alike.
    """

    def __init__(self, data: Source, size: Size | None = None, split: str = "train") -> None:
        loaded = load(data)
        self.classes = list(loaded.classes)
        self.items = [item for item in loaded.items if item.split == split]
        if not self.items:
            raise InputError(f"{loaded.where}: has no {split!r} split. Use train, val or test.")
        self.size = size or typical_size(self.items)
        stored = survey(self.items)
        colours = 3 if any(pixels.shape[2] >= 3 for pixels in stored) else 1
        self.space = PixelSpace(colours, PixelSpace.of(stored).alpha)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        item = self.items[index]
        unit = resize(self.space.to_unit(item.pixels()), self.size).clip(0, 1)
        return torch.from_numpy(unit).permute(2, 0, 1), self.classes.index(item.label)
