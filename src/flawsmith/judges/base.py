"""The contract that every judge keeps."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from flawsmith.data.dataset import DataSet
from flawsmith.metrics.evidence import Evidence
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device
from flawsmith.training.loop import Curves

Settings = dict[str, Any]


class Judge:
    """A judge cannot tell synthetic items from real ones: it trains on whatever it is given, as a user would."""

    name: ClassVar[str]
    metric: ClassVar[str]
    kind: ClassVar[str] = "images"
    description: ClassVar[str]
    full_steps: ClassVar[int]
    forks: ClassVar[bool] = True  # whether several may train side by side
    # The second scores of other models. `auto` adds nothing that lowers one of them.
    guards: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.classes = tuple(settings["classes"])
        self.device = best_device()
        self.networks = nn.ModuleDict()

    @classmethod
    def resolve(cls, real: DataSet) -> Settings:
        """The settings that follow from the real training data, as JSON values."""
        raise NotImplementedError

    @classmethod
    def check_available(cls) -> None:
        """Raise InputError if an extra that it needs is not installed."""

    def place(self) -> None:
        """The weights decide the layout of a grey image's features, and channels last has the faster kernels."""
        self.networks.to(self.device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def state(self) -> dict[str, Tensor]:
        return self.networks.state_dict()

    def load_state(self, state: dict[str, Tensor]) -> None:
        self.networks.load_state_dict(state)

    @classmethod
    def prepare(cls, items: Sequence[Any], settings: Settings) -> None:
        """Fill the caches with what every training on these items would work out."""

    def fit(self, data: DataSet, budget: Budget) -> Curves:
        raise NotImplementedError

    def examine(self, data: DataSet) -> Evidence:
        raise NotImplementedError

    def predict(self, data: DataSet) -> Iterator[dict[str, Any]]:
        """For each item a record with at least `file`, `class` and `confidence`."""
        raise NotImplementedError
