"""Notices a generator that has diverged, or that makes the same thing over and over."""

import torch
from torch import Tensor

from flawsmith.errors import TrainingError

SAMPLES = 16
# Of the spread among the real views of the class. Young and blurry generators still have several times this.
LEAST_VARIETY = 0.1
MARK = "collapsed"


def has_collapsed(made: Tensor, real: Tensor) -> bool:
    """Both are batches of one class."""
    if not torch.isfinite(made).all():
        raise TrainingError("The generator diverged, and makes values that are no numbers. Try another --seed.")
    return bool(made.float().std(0, correction=0).mean() < LEAST_VARIETY * real.float().std(0, correction=0).mean())


def collapse_warnings(labels: list[str]) -> list[str]:
    if not labels:
        return []
    return [
        f"The generator collapsed for {', '.join(labels)}: its samples are all alike. synthetic.csv marks them, and "
        "`auto` drops them. Try another --seed, more --time or another method."
    ]
