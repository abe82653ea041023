"""Adversarial training against a critic that looks through a frozen pretrained network."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from flawsmith.networks.projected import FrozenStages, ProjectedCritic
from flawsmith.training.device import fast_precision
from flawsmith.training.lesson import Averaged, BalancedDraw, Lesson, descend
from flawsmith.training.losses import hinge_critic, linear_generator, sameness

RATE, CRITIC_RATE, EMA_DECAY, CRITIC_WIDTH, BATCH = 2e-3, 4e-3, 0.97, 64, 12

# Given the generator and rows of the real views: fake views for the same conditions, and any further loss.
Forge = Callable[[nn.Module, Tensor], tuple[Tensor, Tensor | float]]


class PretrainedCritic(nn.Module):
    """The features of the real views are computed once, and one pass over the fakes serves both updates."""

    def __init__(self, lesson: Lesson, stages: FrozenStages, views: Tensor, labels: Tensor) -> None:
        super().__init__()
        # As a bound method, the frozen network stays out of the checkpoints.
        self.look, self.labels = stages.__call__, labels
        with torch.no_grad():
            self.real = [torch.cat(level) for level in zip(*map(stages, views.split(64)), strict=True)]
        self.heads = ProjectedCritic(self.real, int(labels.max()) + 1, CRITIC_WIDTH).to(views.device)
        self.optimiser = lesson.adam(self.heads.parameters(), CRITIC_RATE, (0.0, 0.99))

    def contest(self, views: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Learn to tell these fakes from those rows of the real views. Returns its own loss, and the generator's."""
        labels = self.labels[rows]
        with fast_precision(views.device):
            fake = self.look(views)
            both = [torch.cat([real[rows], level.detach()]) for real, level in zip(self.real, fake, strict=True)]
            scores = self.heads(both, labels.repeat(2))
        own_loss = descend(self.optimiser, torch.stack([hinge_critic(*s.chunk(2)) for s in scores]).sum())
        with fast_precision(views.device):
            scores = self.heads(fake, labels)
        return own_loss, torch.stack([linear_generator(score) for score in scores]).sum()


class ProjectedLesson(Lesson):
    def __init__(
        self,
        generator: nn.Module,
        forge: Forge,
        stages: FrozenStages,
        views: Tensor,
        labels: Tensor,
        batch: int = BATCH,
        variety: float = 0.0,
    ) -> None:
        super().__init__(views.device)
        self.forge, self.batch, self.draw = forge, batch, BalancedDraw(labels)
        self.views, self.variety = views, variety  # the weight of the loss against mode collapse
        self.generator = Averaged(generator, EMA_DECAY)
        self.optimiser = self.adam(self.generator.live.parameters(), RATE, (0.0, 0.99))
        self.critic = PretrainedCritic(self, stages, views, labels)

    def step(self) -> dict[str, Tensor]:
        rows = self.draw(self.batch, pairs=bool(self.variety))
        with fast_precision(self.device):
            views, further_loss = self.forge(self.generator.live, rows)
        if self.variety:
            further_loss = further_loss + self.variety * sameness(self.views[rows], views)
        critic_loss, fooling = self.critic.contest(views, rows)
        generator_loss = descend(self.optimiser, fooling + further_loss)
        self.generator.update()
        return {"critic": critic_loss, "generator": generator_loss}
