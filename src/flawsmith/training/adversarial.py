"""A generator against a critic that learns from scratch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from flawsmith.networks.convolutional import ConvCritic
from flawsmith.networks.penalised import ready_for_penalty
from flawsmith.networks.projected import FrozenStages
from flawsmith.training import losses
from flawsmith.training.device import fast_precision
from flawsmith.training.lesson import Averaged, BalancedDraw, Lesson, descend
from flawsmith.training.projected import PretrainedCritic
from flawsmith.training.supervised import relit, shifted_and_flipped

# The critic's loss and the generator's. BEGAN's critic is a Wasserstein one that weighs the fakes less.
LOSSES = {
    "logistic": (losses.logistic_critic, losses.logistic_generator),
    "hinge": (losses.hinge_critic, losses.linear_generator),
    "wasserstein": (losses.wasserstein_critic, losses.linear_generator),
    "equilibrium": (losses.wasserstein_critic, losses.linear_generator),
}
DIVERSITY, BALANCE_RATE = 0.7, 1e-3  # BEGAN's gamma and lambda
SHIFT, RELIGHT, SHADE_WEIGHT = 0.125, 0.1, 20.0


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How a GAN is trained. The defaults are the textbook DCGAN's."""

    batch: int
    steps: int | None = None  # at most
    loss: Literal["logistic", "hinge", "wasserstein", "equilibrium"] = "logistic"
    optimiser: Literal["adam", "rmsprop"] = "adam"
    rate: float = 2e-4
    critic_rate: float = 2e-4
    betas: Sequence[float] = (0.5, 0.999)
    critic_steps: int = 1
    penalty: float = 0.0
    clip: float = 0.0
    # Aids that none of the papers had.
    penalty_every: int = 1
    average: float = 0.0  # the decay of the generator's moving average; with one, the rates also fall to zero
    augments: bool = False
    variety: float = 0.0  # the weight of the loss against mode collapse
    guided: bool = False  # by a second critic, on pretrained features


class AdversarialLesson(Lesson):
    balance: Tensor

    def __init__(
        self,
        generator: nn.Module,
        critic: ConvCritic,
        views: Tensor,
        labels: Tensor,
        schedule: Schedule,
        guide: FrozenStages | None = None,
    ) -> None:
        super().__init__(views.device)
        self.critic, self.views, self.labels, self.schedule = critic, views, labels, schedule
        self.averaged = Averaged(generator, schedule.average) if schedule.average else None
        self.generator = self.averaged.live if self.averaged else generator
        self.decays, self.draw = bool(schedule.average), BalancedDraw(labels)
        self.critic_loss, self.generator_loss = LOSSES[schedule.loss]
        self.generator_optimiser = self._optimiser(self.generator, schedule.rate)
        self.critic_optimiser = self._optimiser(critic, schedule.critic_rate)
        self.guide = PretrainedCritic(self, guide, views, labels) if guide else None
        self.shade_ranges = _shade_ranges(views, labels) if guide else torch.empty(0)
        self.joins_penalty = self.device.type == "cuda"  # that saves kernels, but adds arithmetic
        if schedule.penalty and self.joins_penalty:
            ready_for_penalty(critic)
        self.lazy_every = schedule.penalty_every if schedule.penalty else 1
        self.register_buffer("balance", torch.tensor(float(schedule.loss != "equilibrium"), device=self.device))

    def step(self) -> dict[str, Tensor]:
        for left in reversed(range(self.schedule.critic_steps)):
            rows = self.draw(self.schedule.batch, pairs=bool(self.schedule.variety))
            labels = self.labels[rows]
            with torch.set_grad_enabled(not left), fast_precision(self.device):
                fake = self.generator(labels)
            seen = self._augmented(fake)
            found = {"critic": self._teach_critic(self._augmented(self.views[rows]), seen.detach(), labels)}
        with fast_precision(self.device):
            scores, logits = self.critic(seen, labels)
        loss = self.generator_loss(scores) + self._naming_loss(logits, labels)
        found["generator"] = loss.detach()
        if self.schedule.variety:
            loss = loss + self.schedule.variety * losses.sameness(self.views[rows], fake)
        if self.guide:
            found["guide"], fooling = self.guide.contest(fake, rows)
            # Pretrained features are nearly blind to a class's shade, and their gradient drowns that of the critic.
            shades, (darkest, lightest) = fake.mean((2, 3)), self.shade_ranges[:, labels]
            loss = loss + fooling + SHADE_WEIGHT * (shades - shades.detach().clamp(darkest, lightest)).abs().mean()
        descend(self.generator_optimiser, loss)
        if self.averaged:
            self.averaged.update()
        return found

    def _teach_critic(self, real: Tensor, fake: Tensor, labels: Tensor) -> Tensor:
        schedule = self.schedule
        mixed = [losses.between(real, fake)] if schedule.penalty and self.due else []
        with fast_precision(self.device):
            (of_real, real_logits), (of_fake, fake_logits), *further = self._scored([real, fake, *mixed], labels)
            loss = self.critic_loss(of_real, self.balance * of_fake)
            loss = loss + self._naming_loss(real_logits, labels) + self._naming_loss(fake_logits, labels)
            penalty = losses.gradient_penalty(further[0][0], mixed[0]) if mixed else 0.0
        descend(self.critic_optimiser, loss + schedule.penalty * schedule.penalty_every * penalty)
        with torch.no_grad():
            for parameter in self.critic.parameters() if schedule.clip else ():
                parameter.clamp_(-schedule.clip, schedule.clip)
            if schedule.loss == "equilibrium":
                self.balance.add_(BALANCE_RATE * (of_fake.mean() - DIVERSITY * of_real.mean())).clamp_(0, 1)
        return loss.detach()

    def _scored(self, batches: list[Tensor], labels: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The critic's scores and logits for each batch, in as few passes as pay. Batch norm would mix them."""
        joined = 1 if self.critic.design.norm == "batch" else len(batches) if self.joins_penalty else 2
        scores, logits = self.critic(torch.cat(batches[:joined]), labels.repeat(joined))
        together = zip(scores.chunk(joined), logits.chunk(joined), strict=True)
        return [*together, *(self.critic(batch, labels) for batch in batches[joined:])]

    def _naming_loss(self, logits: Tensor, labels: Tensor) -> Tensor | float:
        """ACGAN's class term, which both players lower."""
        return F.cross_entropy(logits, labels) if self.critic.design.conditioning == "auxiliary" else 0.0

    def _augmented(self, images: Tensor) -> Tensor:
        """Differentiable augmentation (Zhao et al.): the critic sees real and fake images only through it."""
        return relit(shifted_and_flipped(images, (), SHIFT), RELIGHT) if self.schedule.augments else images

    def _optimiser(self, network: nn.Module, rate: float) -> torch.optim.Optimizer:
        if self.schedule.optimiser == "adam":
            return self.adam(network.parameters(), rate, (self.schedule.betas[0], self.schedule.betas[1]))
        self.optimisers.append(torch.optim.RMSprop(network.parameters(), rate, foreach=True))
        return self.optimisers[-1]


def _shade_ranges(views: Tensor, labels: Tensor) -> Tensor:
    """(darkest or lightest, classes, channels)."""
    shades = [views[labels == label].mean((2, 3)).aminmax(dim=0) for label in range(int(labels.max()) + 1)]
    return torch.stack([torch.stack(tuple(own)) for own in shades], 1)
