"""`dcgan`: the textbook network and schedule, given the class."""

from typing import ClassVar

from flawsmith.data.images import ImageSet
from flawsmith.generators.base import Settings
from flawsmith.generators.whole_image import WholeImageGan
from flawsmith.networks.convolutional import ConvCritic, ConvGenerator
from flawsmith.training.adversarial import AdversarialLesson
from flawsmith.training.budget import Budget
from flawsmith.training.loop import Curves, train


class Dcgan(WholeImageGan):
    presets: ClassVar[dict[str, Settings]] = {
        "quick": {"widths": [256, 128, 64, 32], "batch": 32},
        "paper": {"widths": [512, 256, 128, 64], "batch": 128},
    }

    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.shape = (self.canvas, self.space.channels, len(self.classes))
        self.networks["generator"] = ConvGenerator(*self.shape, 100, settings["widths"])

    def fit(self, data: ImageSet, budget: Budget) -> dict[str, Curves]:
        critic = ConvCritic(*self.shape, self.settings["widths"][::-1]).to(self.device)
        views = self.real_views(data)
        lesson = AdversarialLesson(self.networks["generator"], critic, *views, self.settings["batch"], 2e-4)
        return {"picture": train(lesson, budget.part("picture"))}
