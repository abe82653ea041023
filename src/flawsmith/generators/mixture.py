"""`auto`'s generator: for each class, its own mix of other methods."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from flawsmith.data.dataset import DataSet, Item
from flawsmith.generators.base import Method, Settings
from flawsmith.generators.collapse import MARK
from flawsmith.generators.mixes import Mix, Portion, default_mix, methods_in
from flawsmith.generators.model import build_method, resolve_settings
from flawsmith.seeds import derive_seed, random_stream
from flawsmith.training.budget import Budget
from flawsmith.training.loop import Curves


class Mixture(Method):
    def __init__(self, examples: DataSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.mix: Mix = settings["mix"]
        self.parts = {
            key: build_method(own["method"], examples, own["settings"])
            for key, own in sorted(settings["parts"].items())
        }
        self.networks.update({f"part{number}": part.networks for number, part in enumerate(self.parts.values())})

    @classmethod
    def resolve(cls, data: DataSet, given: Settings) -> Settings:
        # A class to which nothing is to be added can still be asked for by `generate`.
        mix = {label: own for label, own in given.get("wanted", {}).items() if own}
        mix = mix if mix.keys() >= set(data.defects) else default_mix(data) | mix
        distinct = {_key(portion): portion for own in mix.values() for portion in own}
        parts = {
            key: {"method": own["method"], "settings": resolve_settings(own["method"], data, "quick", own["settings"])}
            for key, own in distinct.items()
        }
        return {"mix": mix, "parts": parts}

    def fit(self, data: DataSet, budget: Budget) -> dict[str, Curves]:
        curves: dict[str, Curves] = {}
        for part in sorted(self.parts.values(), key=lambda part: part.learns):
            curves |= part.fit(data, budget)
        return curves

    def sample(self, label: str, count: int, seed: int, onto: DataSet | None) -> Iterator[Item]:
        portions = self.mix[label]
        if onto:
            portions = [own for own in portions if self.parts[_key(own)].paints] or portions
        # The shares are met on average even where a round is too small to meet them exactly.
        shares = np.cumsum([0, *(own["per_real"] for own in portions)])
        counts = np.diff(np.floor(count * shares / shares[-1] + random_stream(seed).random()).astype(int))
        for number, (portion, own) in enumerate(zip(portions, counts.tolist(), strict=True)):
            part = self.parts[_key(portion)]
            made = part.sample(label, own, derive_seed(seed, number), onto) if own else ()
            warning = MARK if label in part.collapsed() else ""
            yield from (replace(item, method=portion["method"], warning=warning) for item in made)

    def collapsed(self) -> list[str]:
        return [label for label, own in self.mix.items() if any(label in self.parts[_key(p)].collapsed() for p in own)]

    def usable_grounds(self, onto: DataSet) -> DataSet:
        painter = next((part for part in self.parts.values() if part.paints), None)
        return painter.usable_grounds(onto) if painter else super().usable_grounds(onto)

    def notes(self) -> list[str]:
        used = methods_in(self.settings.get("wanted", self.mix))
        parts = (part for key, part in self.parts.items() if self.settings["parts"][key]["method"] in used)
        return list(dict.fromkeys(note for part in parts for note in part.notes()))


def _key(portion: Portion) -> str:
    return f"{portion['method']} {json.dumps(portion['settings'], sort_keys=True)}"
