"""Fits any method by name, and draws samples from it."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from flawsmith.data.dataset import DataSet, Item
from flawsmith.errors import InputError
from flawsmith.generators.base import Method, Settings
from flawsmith.generators.collapse import MARK, collapse_warnings
from flawsmith.generators.registry import find_method
from flawsmith.progress import listener
from flawsmith.seeds import derive_seed
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device, seeded
from flawsmith.training.loop import Curves

# A model keeps real examples to sample from, up to these limits.
EXAMPLES_PER_CLASS, EXAMPLE_BYTES = 200, 256 * 2**20
# The samples of a round are made side by side, so large images come in smaller rounds.
ROUND, ROUND_PIXELS = 16, 16_000_000


@dataclass
class Model:
    """A fitted generator."""

    name: str
    method: Method = field(repr=False)
    curves: dict[str, Curves] = field(default_factory=dict, repr=False)
    steps: dict[str, int] = field(default_factory=dict)

    @property
    def warnings(self) -> list[str]:
        return collapse_warnings(self.method.collapsed())

    def warned_of(self) -> "Model":
        """Itself, once the user has seen its warnings."""
        for warning in self.warnings:
            listener().note(warning)
        return self

    def rounds(self, counts: Mapping[str, int], seed: int, onto: DataSet | None = None) -> Iterator[Iterator[Item]]:
        """The samples in rounds that each serve every class, so that stopping early leaves none out."""
        examples = self.method.examples
        pixels = max(math.prod(item.size) for item in examples.items) if examples.kind == "images" else 1
        size = max(1, min(ROUND, ROUND_PIXELS // pixels))
        for start in range(0, max(counts.values(), default=0), size):
            listener().update("writing samples", start / max(counts.values()))
            draws = [
                (label, min(size, count - start), derive_seed(seed, label, start), onto)
                for label, count in counts.items()
                if count > start
            ]
            yield itertools.chain.from_iterable(itertools.starmap(self._draw, draws))

    def _draw(self, label: str, count: int, seed: int, onto: DataSet | None) -> list[Item]:
        with seeded(seed, self.method.device), torch.no_grad():
            made = list(self.method.sample(label, count, seed, onto))
        # A mix names the method of each item, and has marked those of its collapsed parts.
        collapsed = label in self.method.collapsed()
        return [replace(item, warning=MARK) if collapsed and not item.method else item for item in made]


def fit_model(
    name: str, data: DataSet, budget: Budget, seed: int, preset: str = "quick", overrides: Settings | None = None
) -> Model:
    with seeded(derive_seed(seed, "fit"), best_device()):
        method = build_method(name, _examples(data), resolve_settings(name, data, preset, overrides))
        curves = method.fit(data, budget)
    prefix = f"{budget.stage}/".lstrip("/")
    steps = {
        stage.removeprefix(prefix): entry[-1] for stage, entry in budget.ledger.items() if stage.startswith(prefix)
    }
    return Model(name, method, curves, steps)


def resolve_settings(name: str, data: DataSet, preset: str, overrides: Settings | None = None) -> Settings:
    entry = find_method(name, data.task)
    kind = entry.load()
    presets = entry.presets or kind.presets
    if preset not in presets:
        raise InputError(f"--preset {preset}: {name} has no such preset. Choose from: {', '.join(presets)}.")
    given = presets[preset] | entry.settings | (overrides or {})
    # Through JSON, so that a fresh model and a loaded one see the very same values.
    return json.loads(json.dumps(kind.resolve(data, given) | given))


def build_method(name: str, examples: DataSet, settings: Settings) -> Method:
    method: Method = find_method(name, examples.task).load()(examples, settings)
    method.networks.to(method.device).eval()
    for module in method.networks.modules():
        if isinstance(module, torch.nn.Conv2d | torch.nn.ConvTranspose2d):
            module.to(memory_format=torch.channels_last)
    return method


def _examples(data: DataSet) -> DataSet:
    per_class = EXAMPLES_PER_CLASS
    while True:
        kept = data.at_most(per_class)
        sizes = (i.content.stat().st_size if isinstance(i.content, Path) else len(i.content) for i in kept.items)
        if per_class <= 4 or sum(sizes) <= EXAMPLE_BYTES:
            return kept
        per_class = per_class * 2 // 3
