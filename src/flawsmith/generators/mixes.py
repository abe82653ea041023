"""What `auto` adds to each class unless evidence moves it, and the other mixes that it tries."""

import math
import statistics
from collections.abc import Mapping
from typing import Any, TypedDict

from flawsmith.data.dataset import DataSet
from flawsmith.painting.sizes import lacks_large_defects


class Portion(TypedDict):
    method: str
    per_real: float  # synthetic examples for each real one
    settings: dict[str, Any]


Mix = dict[str, list[Portion]]  # by class

# A class of n real examples gets this many times the root of n: much where they are scarce, little where not.
ROOT_FACTOR, MOST = 40, 400
FEWER = 0.25
GENTLEST = 0.45  # of `remix`, which below this makes mostly near-copies


def default_mix(data: DataSet) -> Mix:
    return next(iter(candidate_mixes(data).values()))


def candidate_mixes(data: DataSet, with_gan: bool = False) -> dict[str, Mix]:
    """By name, the likeliest to help first."""
    if data.kind == "signals":
        return _for_signals(data)
    mixes = _for_labelled_defects(data) if data.annotated else _for_whole_images(data)
    if with_gan:
        gan, default = "defect-gan" if data.annotated else "projected-gan", next(iter(mixes.values()))
        classes = data.defects if data.annotated else list(default)
        mixes[f"with {gan}"] = _joined(_scaled(default, 0.5), _scaled(_plenty(data, gan, classes), 0.5))
    return mixes


def methods_in(mix: Mix) -> list[str]:
    return list(dict.fromkeys(portion["method"] for portions in mix.values() for portion in portions))


def counts_of(mix: Mix, data: DataSet) -> dict[str, int]:
    totals = {label: sum(own["per_real"] for own in portions) * data.amounts[label] for label, portions in mix.items()}
    return {label: math.ceil(round(total, 6)) for label, total in totals.items() if total}


def remix_strength(data: DataSet) -> float:
    """More examples, clean ones too, show more of the true variation, and leave less to be made up."""
    usual = statistics.median(filter(None, data.counts.values()))
    return round(min(1, max(GENTLEST, (2 / usual) ** 0.5)), 2)


def _for_whole_images(data: DataSet) -> dict[str, Mix]:
    classes = [label for label, count in data.counts.items() if count]
    strength = remix_strength(data)
    remix = _plenty(data, "remix", classes, strength=strength)
    return {
        "remix": remix,
        "gentle remix": _plenty(data, "remix", classes, strength=strength / 2),
        "less remix": _scaled(remix, FEWER),
    }


def _for_labelled_defects(data: DataSet) -> dict[str, Mix]:
    transplant = _plenty(data, "transplant", data.defects, on_defective=0.5)
    remix, crops = (_scaled(_plenty(data, method, data.defects), FEWER) for method in ("remix", "classic"))
    # More clean parts keep the defects from crowding out what a model must learn to ignore.
    clean = _scaled(_plenty(data, "remix", [data.good] if data.counts.get(data.good or "") else []), FEWER)
    # Transplanting pays most where it makes sizes that the examples lack.
    share = 2 if lacks_large_defects(data) else FEWER
    mixes = {"transplant": _scaled(transplant, share), "remix": _joined(remix, clean), "crops": crops}
    default = "transplant" if len(data.defects) == 1 else "remix" if data.task == "masks" else "crops"
    return {default: mixes[default]} | mixes


def _for_signals(data: DataSet) -> dict[str, Mix]:
    def until_even(method: str, **settings: Any) -> Mix:
        # The healthy class gets some too, so that being synthetic is no mark of a fault.
        even = max(data.amounts.values())
        counts = {label: max(ROOT_FACTOR, even - amount) for label, amount in data.amounts.items() if amount}
        return _each(data, method, counts, settings)

    transfer = until_even("transfer")
    return {
        "transfer": transfer,
        "gentle transfer": until_even("transfer", equaliser=0.05, healthy_colour=0.5),
        "transfer and surrogate": _joined(_scaled(transfer, 0.5), _scaled(until_even("surrogate"), 0.5)),
        "surrogate": until_even("surrogate"),
    }


def _plenty(data: DataSet, method: str, classes: list, **settings: Any) -> Mix:
    return _each(data, method, {label: ROOT_FACTOR * math.sqrt(data.amounts[label]) for label in classes}, settings)


def _each(data: DataSet, method: str, counts: Mapping[str, float], settings: dict[str, Any]) -> Mix:
    return {
        label: [Portion(method=method, per_real=round(min(MOST, count)) / data.amounts[label], settings=settings)]
        for label, count in counts.items()
    }


def _scaled(mix: Mix, factor: float) -> Mix:
    return {label: [own | {"per_real": factor * own["per_real"]} for own in mix[label]] for label in mix}


def _joined(*mixes: Mix) -> Mix:
    labels = dict.fromkeys(label for mix in mixes for label in mix)
    return {label: [own for mix in mixes for own in mix.get(label, [])] for label in labels}
