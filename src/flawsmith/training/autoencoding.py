"""VAE-GAN. Without its critic it is a VAE, and without its encoder a GAN."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from flawsmith.training.device import fast_precision
from flawsmith.training.lesson import Lesson, descend, descend_together
from flawsmith.training.losses import kl_to_unit_normal, logistic_critic, logistic_generator

# The squared errors are means, so this says how many numbers' worth of error one unit of KL costs.
ERRORS_PER_KL, FEATURE_WEIGHT = 200, 10


class AutoencodingLesson(Lesson):
    """`spectra` is (views, models × channels, bins), so that one row has a real window for every model."""

    def __init__(
        self,
        networks: nn.ModuleDict,
        critic: nn.Module | None,
        spectra: Tensor,
        latent: tuple[int, int],
        batch: int,
        rate: float,
        decays: bool,
    ) -> None:
        super().__init__(spectra.device)
        self.networks, self.critic, self.spectra = networks, critic, spectra
        self.latent, self.batch, self.decays = latent, batch, decays
        self.generator_optimiser = self.adam(networks.parameters(), rate, (0.5, 0.999))
        if critic:
            self.critic_optimiser = self.adam(critic.parameters(), rate, (0.5, 0.999))

    def step(self) -> dict[str, Tensor]:
        real = self.spectra[torch.randint(len(self.spectra), (self.batch,), device=self.device)]
        latents, losses, encodes = (
            torch.randn(self.batch, *self.latent, device=self.device),
            {},
            "encoder" in self.networks,
        )
        with fast_precision(self.device):
            if encodes:
                mean, log_variance = self.networks["encoder"](real)
                latents = mean + latents * (log_variance / 2).exp()
                losses["KL"] = kl_to_unit_normal(mean, log_variance) / ERRORS_PER_KL
            fake = self.networks["generator"](latents)
        if self.critic is None:
            losses["error"] = F.mse_loss(fake, real)
            descend(self.generator_optimiser, torch.stack(list(losses.values())).sum())
            return {name: loss.detach() for name, loss in losses.items()}
        with fast_precision(self.device):
            (real_scores, real_features), (fake_scores, fake_features) = self.critic(real), self.critic(fake)
        losses["generator"] = logistic_generator(fake_scores)
        if encodes:
            losses["error"] = FEATURE_WEIGHT * F.mse_loss(fake_features, real_features.detach())
        # Both sides learn from one pass of the critic, as the paper's steps have it.
        critic_loss = logistic_critic(real_scores, fake_scores)
        descend_together(
            {self.critic_optimiser: critic_loss, self.generator_optimiser: torch.stack(list(losses.values())).sum()}
        )
        return {name: loss.detach() for name, loss in (losses | {"critic": critic_loss}).items()}
