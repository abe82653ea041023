"""Finds which file of a data set an annotation means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import PureWindowsPath

from flawsmith.formats.folder import folded, folders_of, parent_of, stem_of


class Finder:
    """It only ever answers with one of `names`, so no written path can lead anywhere else."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)

    def has(self, written: str, beside: str) -> bool:
        return _joined(written, beside) in self._names

    def find(self, written: str, beside: str = "") -> list[str]:
        """The best matches, of which there should be one. Case, slashes, extension and stale folders may be off."""
        if (exact := _joined(written, beside)) in self._names:
            return [exact]
        *folders, base = folded(written.strip()).replace("\\", "/").split("/")
        keys = (base, re.sub(r"\.[a-z]{3,4}$", "", base))
        tables = (self._by_base, self._by_stem)
        found = next((table[key] for key in keys for table in tables if key in table), [])
        # A folder that exists is not stale: when dent/1.png is missing, good/1.png does not stand in for it.
        homes = [folder for folder in folders if folder in self._folders]
        needed = set(homes[-1:] if PureWindowsPath(written.strip()).root else homes)
        clues = {*folders, *folded(beside).split("/")}
        scores = {name: len(clues & own) for name in found if needed <= (own := set(folders_of(name)))}
        best = max(scores.values(), default=0)
        return sorted(name for name, score in scores.items() if score == best)

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for parent in set(map(parent_of, self._names)) for folder in folded(parent).split("/")} - {""}

    @cached_property
    def _by_base(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._names:
            names[folded(name.rpartition("/")[2])].append(name)
        return names

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = defaultdict(list)
        for base, found in self._by_base.items():
            names[stem_of(base)] += found
        return names


def _joined(written: str, beside: str) -> str:
    return posixpath.normpath(posixpath.join(beside, written.strip().replace("\\", "/")))
