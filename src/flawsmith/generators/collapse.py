"""Notices a generator that has diverged, or that makes the same few things over and over."""

import torch
from torch import Tensor

from flawsmith.errors import TrainingError

SAMPLES = 16
# A typical sample's distance to the nearest other, over the mean distance between real views of the class.
LEAST_VARIETY = 0.1
MARK = "collapsed"


def has_collapsed(made: Tensor, real: Tensor) -> bool:
    """Both are batches of one class."""
    if not torch.isfinite(made).all():
        raise TrainingError("The generator diverged, and makes values that are no numbers. Try another --seed.")
    made, real = made.float().flatten(1), real.float().flatten(1)[:: len(real) // 64 + 1]
    nearest = torch.cdist(made, made, p=1).fill_diagonal_(torch.inf).amin(1)
    return bool(nearest.median() < LEAST_VARIETY * torch.cdist(real, real, p=1).mean())


def collapse_warnings(labels: list[str]) -> list[str]:
    if not labels:
        return []
    return [
        f"The generator collapsed for {', '.join(labels)}: most samples repeat another. synthetic.csv marks them, and "
        "`auto` drops them. Try another --seed, more --time or another method."
    ]
