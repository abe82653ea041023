"""Losses as pure functions of scores. A critic's score is high for what it takes as real."""

import torch.nn.functional as F
from torch import Tensor


def hinge_critic(real: Tensor, fake: Tensor) -> Tensor:
    return F.relu(1 - real).mean() + F.relu(1 + fake).mean()


def linear_generator(fake: Tensor) -> Tensor:
    """The generator's side of both the hinge and the Wasserstein loss."""
    return -fake.mean()


def logistic_critic(real: Tensor, fake: Tensor) -> Tensor:
    """-log D(x) - log(1 - D(G(z))), with the sigmoid folded in."""
    return F.softplus(-real).mean() + F.softplus(fake).mean()


def logistic_generator(fake: Tensor) -> Tensor:
    """The non-saturating form, -log D(G(z))."""
    return F.softplus(-fake).mean()


def dice_loss(chances: Tensor, truth: Tensor) -> Tensor:
    """One minus the soft Dice overlap, averaged over the classes that the batch shows."""
    shared, predicted, present = (values.sum((0, 2, 3)) for values in (chances * truth, chances, truth))
    return ((1 - 2 * shared / (predicted + present + 1)) * (present > 0)).sum() / (present > 0).sum().clamp(min=1)
