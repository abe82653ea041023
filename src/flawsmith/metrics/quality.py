"""Fidelity, diversity and copying of a synthetic set, each beside what real data would score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flawsmith.data.crops import defect_crops
from flawsmith.data.dataset import UNLABELLED, DataSet, Item
from flawsmith.data.signals import single_windows
from flawsmith.errors import InputError
from flawsmith.metrics.distribution import (
    density_and_coverage,
    frechet_distance,
    kernel_distance,
    spread,
    squared_distances,
)
from flawsmith.metrics.lenses import ImageLens, SignalLens
from flawsmith.parallel import thread_map

WINDOWS_PER_CLASS = 200


@dataclass(frozen=True)
class Neighbour:
    sample: Item
    real: Item
    copied: bool


@dataclass(frozen=True)
class Quality:
    scores: dict[str, Any]
    neighbours: list[Neighbour]


def assess(real: DataSet, synthetic: DataSet, network: str) -> Quality:
    """Classes are compared like with like. Real classes without samples are left out."""
    if cropped := real.annotated and synthetic.annotated:
        real, synthetic = defect_crops(real), defect_crops(synthetic)
    if real.kind == "signals":
        real, synthetic = (single_windows(own).at_most(WINDOWS_PER_CLASS) for own in (real, synthetic))
    lens: Any = SignalLens(real) if real.kind == "signals" else ImageLens(real, network)
    pairs = _paired_classes(real, synthetic)
    features = {label: [lens.features(side) for side in sides] for label, sides in pairs.items()}
    neighbours, per_class = [], {}
    for label, (originals, samples) in pairs.items():
        known, made = features[label]
        distances = squared_distances(made, known)
        copied = lens.copies(originals, samples, distances, squared_distances(known, known))
        own = [
            Neighbour(s, originals[i], bool(c)) for s, i, c in zip(samples, distances.argmin(1), copied, strict=True)
        ]
        likeness = list(thread_map(lambda pair: lens.likeness(pair.sample, pair.real), own))
        neighbours += own
        per_class[label] = {
            "real": len(known),
            "synthetic": len(made),
            **_distances(known, made),
            **{name: float(np.mean([one[name] for one in likeness])) for name in likeness[0]},
            "diversity": spread(made) / spread(known) if min(len(made), len(known)) > 1 and spread(known) else None,
            "near_copies": float(copied.mean()),
        }
    known, made = (np.concatenate(side) for side in zip(*features.values(), strict=True))
    scores = {
        "features": lens.name,
        "cropped": cropped,
        "real": len(known),
        "synthetic": len(made),
        **_distances(known, made),
    }
    for name in (*likeness[0], "diversity", "near_copies"):
        values = [own[name] for own in per_class.values() for _ in range(own["synthetic"]) if own[name] is not None]
        scores[name] = float(np.mean(values)) if values else None
    return Quality(scores | {"floor": _distances(known[::2], known[1::2]), "classes": per_class}, neighbours)


def _paired_classes(real: DataSet, synthetic: DataSet) -> dict[str, tuple[list, list]]:
    if real.classes == (UNLABELLED,) or synthetic.classes == (UNLABELLED,):
        return {"all": (list(real.items), list(synthetic.items))}
    made = {label: items for label, items in synthetic.by_class.items() if items}
    if strangers := [label for label in made if not real.by_class.get(label)]:
        raise InputError(f"{synthetic.where}: class {strangers[0]!r} is not in {real.where}. Compare like with like.")
    if not made:
        raise InputError(f"{synthetic.where}: holds no labelled defect. Point at the synthetic data.")
    return {label: (real.by_class[label], items) for label, items in made.items()}


def _distances(real: np.ndarray, fake: np.ndarray) -> dict[str, Any]:
    if min(len(real), len(fake)) < 2:
        return dict.fromkeys(("fid", "kid", "density", "coverage"))
    density, coverage = density_and_coverage(real, fake)
    return {
        "fid": frechet_distance(real, fake),
        "kid": kernel_distance(real, fake),
        "density": density,
        "coverage": coverage,
    }
