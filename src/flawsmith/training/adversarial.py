"""A generator against a critic that learns from scratch."""

from torch import Tensor, nn

from flawsmith.training.device import fast_precision
from flawsmith.training.lesson import BalancedDraw, Lesson, descend
from flawsmith.training.losses import logistic_critic, logistic_generator


class AdversarialLesson(Lesson):
    decays = False

    def __init__(
        self, generator: nn.Module, critic: nn.Module, views: Tensor, labels: Tensor, batch: int, rate: float
    ) -> None:
        super().__init__(views.device)
        self.generator, self.critic, self.views, self.labels = generator, critic, views, labels
        self.draw, self.batch = BalancedDraw(labels), batch
        self.generator_optimiser = self.adam(generator.parameters(), rate, (0.5, 0.999))
        self.critic_optimiser = self.adam(critic.parameters(), rate, (0.5, 0.999))

    def step(self) -> dict[str, Tensor]:
        rows = self.draw(self.batch)
        labels = self.labels[rows]
        with fast_precision(self.device):
            fake = self.generator(labels)
            loss = logistic_critic(self.critic(self.views[rows], labels), self.critic(fake.detach(), labels))
        critic_loss = descend(self.critic_optimiser, loss)
        with fast_precision(self.device):
            loss = logistic_generator(self.critic(fake, labels))
        return {"critic": critic_loss, "generator": descend(self.generator_optimiser, loss)}
