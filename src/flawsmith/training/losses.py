"""Losses as pure functions of scores. A critic's score is high for what it takes as real."""

import torch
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


def kl_to_unit_normal(mean: Tensor, log_variance: Tensor) -> Tensor:
    """The KL divergence from the unit normal, summed over the last axis and averaged over the rest."""
    return 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum(-1).mean()


def focal_loss(logits: Tensor, labels: Tensor, gamma: float) -> Tensor:
    """-(1 - p)^gamma log p (Lin et al.), with alpha = 1. At gamma = 0 it is the cross-entropy."""
    surprise = F.cross_entropy(logits, labels, reduction="none")
    return ((-torch.expm1(-surprise)).pow(gamma) * surprise).mean() if gamma else surprise.mean()


def wasserstein_critic(real: Tensor, fake: Tensor) -> Tensor:
    return fake.mean() - real.mean()


def between(real: Tensor, fake: Tensor) -> Tensor:
    """A random point between each real image and its fake, where the penalty is taken."""
    return real.lerp(fake, torch.rand(len(real), 1, 1, 1, device=real.device)).requires_grad_()


def gradient_penalty(scores: Tensor, images: Tensor) -> Tensor:
    """(|∇D| - 1)² (Gulrajani et al.), from the critic's `scores` of these images."""
    (slopes,) = torch.autograd.grad(scores.sum(), images, create_graph=True)
    return (slopes.flatten(1).norm(dim=1) - 1).square().mean()


def sameness(real: Tensor, fake: Tensor) -> Tensor:
    """By what share fakes of one class differ less than real images do, in light, in shapes and in grain.

    The second half of each batch repeats the classes of the first. It is a bounded form of Mao et al.'s mode seeking.
    """

    def differences(images: Tensor) -> Tensor:
        half = len(images) // 2
        gap = images[:half] - images[half : 2 * half]
        light, shapes = gap.mean((2, 3), keepdim=True), F.avg_pool2d(gap, 4)
        grain = gap.diff(dim=2)[..., 1:] + gap.diff(dim=3)[..., 1:, :]
        return torch.stack([part.abs().mean((1, 2, 3)) for part in (light, shapes - light, grain)])

    wanted, found = differences(real), differences(fake)
    scale = wanted + wanted.mean(1, keepdim=True) + 1e-3
    return F.relu(1 - ((found / scale).sum(1) + 1e-3) / ((wanted / scale).sum(1) + 1e-3)).mean()
