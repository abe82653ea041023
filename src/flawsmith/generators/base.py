"""The contract that every method keeps."""

from collections.abc import Iterator
from typing import Any, ClassVar

from torch import nn

from flawsmith.data.dataset import DataSet, Item
from flawsmith.errors import InputError
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device
from flawsmith.training.loop import Curves

Settings = dict[str, Any]


class Method:
    """A generator is its real `examples`, its `settings` and its `networks`, and is saved as just those."""

    learns: ClassVar[bool] = False  # whether `fit` needs time
    paints: ClassVar[bool] = False  # whether `sample` takes clean parts to paint on
    varies_clean: ClassVar[bool] = False  # whether the clean class must get samples too
    presets: ClassVar[dict[str, Settings]] = {"quick": {}}

    def __init__(self, examples: DataSet, settings: Settings) -> None:
        self.examples, self.settings = examples, settings
        self.device = best_device()
        self.networks = nn.ModuleDict()

    @classmethod
    def resolve(cls, data: DataSet, given: Settings) -> Settings:
        """The settings that follow from the data, as JSON values."""
        return {}

    def fit(self, data: DataSet, budget: Budget) -> dict[str, Curves]:
        """Learn from `data`, and return the loss curves of each network. Torch is seeded by the caller."""
        return {}

    def sample(self, label: str, count: int, seed: int, onto: DataSet | None) -> Iterator[Item]:
        """Exactly `count` new items of a class. The first of each item's `sources` is an example of that class."""
        raise NotImplementedError

    def collapsed(self) -> list[str]:
        """The classes for which training ended in samples that repeat each other."""
        return self.settings.get("collapsed", [])

    def usable_grounds(self, onto: DataSet) -> DataSet:
        """The items of `onto` that `sample` may be given to paint on."""
        raise InputError("--onto: this method paints on no clean part. Leave --onto out.")

    def notes(self) -> list[str]:
        """What the report should say about how the samples were made."""
        return []
