"""Finds images without labels that may hold a defect all the same."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from flawsmith.data.cache import PREVIEWS
from flawsmith.data.images import ImageItem
from flawsmith.imaging.geometry import within_area
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.pretrained import frozen_stages
from flawsmith.training.device import best_device, fast_dtype, to_batch

SIDE, BANK, FEWEST, EXAMPLES = 288, 3000, 5, 40
# In robust standard deviations above the median.
OUTLYING = 3.0


@torch.no_grad()
def outliers(clean: Sequence[ImageItem], defective: Sequence[ImageItem], space: PixelSpace) -> list[ImageItem]:
    """The images with a patch that is far from all other clean images, or that looks much like a labelled defect."""
    if len(clean) < FEWEST:
        return []
    share = max(1, BANK // len(clean))
    generator = torch.Generator().manual_seed(0)
    patches = [_patches(item, space).flatten(1).T for item in clean]
    kept = [own[torch.randperm(len(own), generator=generator)[:share]] for own in patches]
    bank, owner = torch.cat(kept), np.repeat(np.arange(len(clean)), [len(own) for own in kept])
    known = [own for item in defective[:: len(defective) // EXAMPLES + 1] for own in _defect_patches(item, space)]
    scores = []
    for index, own in enumerate(patches):
        strange = _nearest(own, bank[torch.as_tensor(owner != index)])
        scores.append(
            [float(strange.max()), float((strange - _nearest(own, torch.stack(known))).max()) if known else 0]
        )
    deviation = np.array(scores) - np.median(scores, 0)
    suspect = (deviation > OUTLYING * 1.48 * np.median(np.abs(deviation), 0) + 1e-3).any(1)
    return [item for item, flagged in zip(clean, suspect, strict=True) if flagged]


def _patches(item: ImageItem, space: PixelSpace) -> Tensor:
    """(features, rows, columns), each place of unit length."""
    device = best_device()

    def features() -> np.ndarray:
        # Few different sizes, since kernels are prepared anew for each.
        height, width = (48 * max(1, round(side / 48)) for side in within_area(item.size, SIDE))
        unit = space.to_unit(item.at((height, width)))[..., : space.colours]
        levels = frozen_stages(2, space.colours, device)(to_batch(0.5 * unit[None] / (unit.mean() + 0.05), device))
        return F.normalize(levels[-1][0].float(), dim=0).half().cpu().numpy()

    return torch.tensor(PREVIEWS.get((item.cache_key, "patches", space), features)).to(device, fast_dtype(device))


def _defect_patches(item: ImageItem, space: PixelSpace) -> list[Tensor]:
    patches = _patches(item, space)
    scale = np.divide(patches.shape[1:], item.size)
    centres = [np.argwhere(own.region)[own.region.sum() // 2] + own.bounds[1::-1] for own in item.defects]
    return [patches[:, int(y), int(x)] for y, x in np.reshape(centres, (-1, 2)) * scale]


def _nearest(patches: Tensor, bank: Tensor) -> Tensor:
    return 1 - (patches @ bank.T).amax(1).float()
