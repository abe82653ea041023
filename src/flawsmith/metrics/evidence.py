"""What a judge got right and wrong, kept per item so that it can be scored again under any weights."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from flawsmith.data.dataset import Item


@dataclass(frozen=True)
class Evidence:
    """`weights` are (draws, items). Each array field of a subclass has one row per item."""

    items: Sequence[Item]
    classes: tuple[str, ...]

    def per_class(self, weights: np.ndarray) -> np.ndarray:
        """(draws, classes), NaN for a class that has no example. The mean over classes is the headline score."""
        raise NotImplementedError

    def second_scores(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def confusion(self) -> np.ndarray | None:
        return None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = [field.name for field in fields(parts[0]) if isinstance(getattr(parts[0], field.name), np.ndarray)]
        rows = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
        return replace(parts[0], items=[item for part in parts for item in part.items], **rows)  # type: ignore[arg-type]


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, np.nan), where=bottom > 0)


def class_mean(per_class: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(per_class, -1), np.isfinite(per_class).sum(-1))
