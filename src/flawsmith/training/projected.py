"""Adversarial training against a critic that looks through a frozen pretrained network."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from flawsmith.networks.projected import FrozenStages, ProjectedCritic
from flawsmith.training.device import fast_precision
from flawsmith.training.lesson import Averaged, BalancedDraw, Lesson, descend
from flawsmith.training.losses import hinge_critic, linear_generator

RATE, CRITIC_RATE, EMA_DECAY, CRITIC_WIDTH = 2e-3, 4e-3, 0.97, 64

# Given the generator and rows of the real views: fake views for the same conditions, and any further loss.
Forge = Callable[[nn.Module, Tensor], tuple[Tensor, Tensor | float]]


class ProjectedLesson(Lesson):
    """The features of the real views are computed once, and one pass over the fakes serves both updates."""

    def __init__(
        self,
        generator: nn.Module,
        forge: Forge,
        stages: FrozenStages,
        views: Tensor,
        labels: Tensor,
        batch: int = 12,
    ) -> None:
        super().__init__(views.device)
        # As a bound method, the frozen network stays out of the checkpoints.
        self.look, self.forge, self.labels, self.batch = stages.__call__, forge, labels, batch
        with torch.no_grad():
            self.real = [torch.cat(level) for level in zip(*map(stages, views.split(64)), strict=True)]
        self.generator = Averaged(generator, EMA_DECAY)
        self.critic = ProjectedCritic(self.real, int(labels.max()) + 1, CRITIC_WIDTH).to(self.device)
        self.draw = BalancedDraw(labels)
        self.generator_optimiser = self.adam(self.generator.live.parameters(), RATE, (0.0, 0.99))
        self.critic_optimiser = self.adam(self.critic.parameters(), CRITIC_RATE, (0.0, 0.99))

    def step(self) -> dict[str, Tensor]:
        rows = self.draw(self.batch)
        labels = self.labels[rows]
        with fast_precision(self.device):
            views, further_loss = self.forge(self.generator.live, rows)
            fake = self.look(views)
            both = [torch.cat([real[rows], level.detach()]) for real, level in zip(self.real, fake, strict=True)]
            scores = self.critic(both, labels.repeat(2))
        critic_loss = descend(self.critic_optimiser, torch.stack([hinge_critic(*s.chunk(2)) for s in scores]).sum())
        with fast_precision(self.device):
            scores = self.critic(fake, labels)
        fooling = torch.stack([linear_generator(score) for score in scores]).sum()
        generator_loss = descend(self.generator_optimiser, fooling + further_loss)
        self.generator.update()
        return {"critic": critic_loss, "generator": generator_loss}
