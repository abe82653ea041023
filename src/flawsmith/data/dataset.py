"""The data set and its items, as far as images and recordings are alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeVar

from flawsmith.data.cache import CacheKey
from flawsmith.errors import InputError
from flawsmith.seeds import random_stream

Task = Literal["classes", "masks", "boxes", "signals"]
SYNTHETIC_PREFIX = "synth_"
# Labelling tools put an id of their own before a file's name.
_SYNTHETIC_NAME = re.compile(rf"^{SYNTHETIC_PREFIX}|{SYNTHETIC_PREFIX}\d{{5}}_", re.IGNORECASE)
UNLABELLED = "unlabelled"
CLEAN = "(clean)"  # the class of an image whose labels name no defect, where the format has no name for that
EXCERPT = "excerpt"  # the `method` of an item that is a stretch of a real recording, in a file of its own
UNUSED = "unused"  # the split of an item that is copied to the output, but neither learned from nor scored
WORKING_SET = 2400  # the most items that a run learns from, and again that it scores


@dataclass(frozen=True, eq=False, kw_only=True)
class Item:
    """One image or recording. Its content is read only when it is needed."""

    name: str  # the path inside the data set, with forward slashes
    content: Path | bytes = field(repr=False)
    label: str
    split: str = "train"
    group: str = ""  # items of one physical part share a group; empty where unknown
    sources: tuple["Item", ...] = field(default=(), repr=False)  # the real items behind one that we made
    method: str = ""  # which method of a mix made it
    warning: str = ""  # why a synthetic item should not be trusted
    # Names this content in the caches. It survives `replace`, so a relabelled item is not decoded again.
    cache_key: CacheKey = field(default_factory=CacheKey, repr=False)

    @property
    def labels(self) -> frozenset[str]:
        return frozenset({self.label})

    @property
    def amount(self) -> int:
        """How many examples it gives a model: one for an image, and the windows of a recording."""
        return 1

    @property
    def synthetic(self) -> bool:
        return bool(self.sources) or bool(_SYNTHETIC_NAME.search(self.name.rpartition("/")[2]))

    @property
    def where(self) -> str:
        """How a message names this item."""
        return str(self.content) if isinstance(self.content, Path) else self.name

    def read_bytes(self) -> bytes:
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content

    def for_keeping(self) -> tuple["Item", dict[str, Any]]:
        """What a saved model stores of it: the file, and the fields that reading that file would not give back."""
        return self, {}

    def check(self) -> None:
        """Read the content, and raise InputError if it cannot be used."""
        raise NotImplementedError


AnyItem = TypeVar("AnyItem", bound=Item)


@dataclass(frozen=True, kw_only=True)
class DataSet(Generic[AnyItem]):
    """Labelled items. A subset keeps the `classes` of the whole, so class numbers agree between subsets."""

    items: tuple[AnyItem, ...] = field(repr=False)
    task: Task
    classes: tuple[str, ...]
    layout: Any = field(repr=False)  # belongs to `formats`, which writes the same layout back
    where: str = "the arrays"
    good: str | None = None
    warnings: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.items)

    @property
    def kind(self) -> str:
        return "signals" if self.task == "signals" else "images"

    @property
    def annotated(self) -> bool:
        return self.task in ("masks", "boxes")

    @cached_property
    def by_class(self) -> dict[str, list[AnyItem]]:
        members: dict[str, list[AnyItem]] = {label: [] for label in self.classes}
        for item in self.items:
            for label in item.labels:
                members[label].append(item)
        return members

    @property
    def counts(self) -> dict[str, int]:
        return {label: len(items) for label, items in self.by_class.items()}

    @property
    def amounts(self) -> dict[str, int]:
        return {label: sum(item.amount for item in items) for label, items in self.by_class.items()}

    @property
    def defects(self) -> list[str]:
        """The classes that get synthetic examples: those present here, but for the clean one."""
        return [label for label, items in self.by_class.items() if items and label != self.good]

    def having(self, items: Iterable[AnyItem]) -> Self:
        return replace(self, items=tuple(items))

    def with_good(self, label: str | None) -> Self:
        """With the class that the user named as the clean one, if any."""
        if label is not None and label not in self.classes:
            raise InputError(f"--good {label}: {self.where} has no such class. Choose from: {', '.join(self.classes)}.")
        if self.annotated and label not in (None, self.good):
            raise InputError(f"--good {label}: the labels of {self.where} mark it as a defect. Clean images have none.")
        return replace(self, good=label or self.good)

    def real(self, split: str | None = None) -> Self:
        wanted = (split,) if split else ("train", "val", "test")
        return self.having(item for item in self.items if not item.synthetic and item.split in wanted)

    def at_most(self, per_class: int) -> Self:
        """A fixed random choice of up to `per_class` items of each class, in their order."""
        kept: set[AnyItem] = set()
        for label, items in self.by_class.items():
            kept.update(items[index] for index in random_stream(label).permutation(len(items))[:per_class])
        return self if len(kept) == len(self) else self.having(item for item in self.items if item in kept)
