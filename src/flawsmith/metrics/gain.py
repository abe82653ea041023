"""The paired difference between two arms, with a 95% interval over both groups and seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from flawsmith.metrics.evidence import Evidence, class_mean
from flawsmith.seeds import random_stream

DRAWS = 200
USUAL_NOISE = 0.02  # of a score between 0 and 1


@dataclass(frozen=True)
class Gain:
    real: float
    augmented: float
    mean: float
    low: float
    high: float
    error: float  # a best guess at the standard error, for choosing; the interval is far more cautious


@dataclass(frozen=True)
class Comparison:
    overall: Gain
    classes: dict[str, Gain]
    second: dict[str, Gain]


def compare_arms(real: Sequence[Evidence], augmented: Sequence[Evidence]) -> Comparison:
    """Each arm has one Evidence per seed, on the same items."""
    first = real[0]
    weights = _resampled_weights(first)
    members = [[item for item in first.items if label in item.labels] for label in first.classes]
    counts = np.array([(len({item.group for item in own}), sum(item.amount for item in own)) for own in members])
    # (arm, seed, draw, class), where draw 0 is the data as it is.
    scores = np.array([[evidence.per_class(weights) for evidence in arm] for arm in (real, augmented)])
    scored = np.isfinite(scores[0, 0, 0])
    second = [[evidence.second_scores(weights) for evidence in arm] for arm in (real, augmented)]
    return Comparison(
        overall=_gain(class_mean(scores), counts[scored]),
        classes={first.classes[index]: _gain(scores[..., index], counts[[index]]) for index in np.flatnonzero(scored)},
        second={
            name: _gain(np.array([[seed[name] for seed in arm] for arm in second]), counts[scored])
            for name, value in second[0][0].items()
            if np.isfinite(value[0])
        },
    )


def paired_gain(real: np.ndarray, augmented: np.ndarray) -> Gain:
    """From scores alone, a pair for each trial. One more, imagined trial keeps the interval of a few from closing."""
    differences, level = augmented - real, max(1.0, float(np.abs(real).mean()))
    variance = (np.square(differences - differences.mean()).sum() + (USUAL_NOISE * level) ** 2) / len(differences)
    mean, error = float(differences.mean()), float(np.sqrt(variance / len(real)))
    margin = float(stdtrit(len(real) + 2, 0.975)) * error
    return Gain(float(real.mean()), float(augmented.mean()), mean, mean - margin, mean + margin, error)


def _gain(scores: np.ndarray, counts: np.ndarray) -> Gain:
    """`scores` is (arm, seed, draw), of a mean over classes whose `counts` are rows of groups and examples."""
    groups, examples = counts.T
    differences = scores[1] - scores[0]
    seeds, mean = len(differences), float(differences[:, 0].mean())
    of_groups = np.nanvar(differences[:, 1:].mean(0))
    of_seeds = differences[:, 0].var(ddof=1) / seeds if seeds > 1 else 0.0
    # Resampling cannot show a disagreement that a few parts happened to lack. This allows for half a part
    # won and half a part lost in each class, as Agresti and Min do for paired proportions. A part with many
    # examples shows more, so the count lies between that of the groups and that of the examples.
    of_unseen = (1 / (np.sqrt(groups * examples) + 2) ** 2).sum() / len(counts) ** 2
    variance = of_groups + of_seeds + of_unseen
    # Satterthwaite's degrees of freedom.
    noise = of_groups**2 / max(1, (groups - 1).sum()) + of_seeds**2 / max(1, seeds - 1)
    margin = float(stdtrit(variance**2 / (noise + 1e-30), 0.975) * np.sqrt(variance))
    error = float(np.sqrt(of_groups + (of_seeds or USUAL_NOISE**2) + of_unseen / 16))
    real, augmented = scores[:, :, 0].mean(1).tolist()
    return Gain(real, augmented, mean, max(-1.0, mean - margin), min(1.0, mean + margin), error)


def _resampled_weights(evidence: Evidence) -> np.ndarray:
    """Row 0 is all ones. The others redraw whole groups within each class, by Rao and Wu's bootstrap."""
    strata: dict[str, list[list[int]]] = defaultdict(list)
    members: dict[str, list[int]] = defaultdict(list)
    for index, item in enumerate(evidence.items):
        members[item.group].append(index)
    for indices in members.values():
        strata[evidence.items[indices[0]].label].append(indices)
    weights, rng = np.ones((1 + DRAWS, len(evidence.items))), random_stream("bootstrap")
    for groups in strata.values():
        if (count := len(groups)) > 1:
            drawn = rng.multinomial(count - 1, np.full(count, 1 / count), DRAWS) * count / (count - 1)
            for column, indices in enumerate(groups):
                weights[1:, indices] = drawn[:, [column]]
    return weights
