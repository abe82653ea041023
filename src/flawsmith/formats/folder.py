"""The files of a data set, listed once, and the names that annotations give them."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from flawsmith.errors import InputError

MAX_FILES, MAX_DEPTH = 2_000_000, 16
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_GOOD_NAMES = ("good", "ok", "normal", "healthy", "clean", "pass", "defectfree", "nodefect", "free", "正常", "良品")
_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__", "@eadir"}


@dataclass(frozen=True)
class Folder:
    """`files` and `empty` (the folders that hold nothing) are paths below `root`, with forward slashes."""

    root: Path
    files: tuple[str, ...]
    empty: tuple[str, ...] = ()

    @classmethod
    def scan(cls, root: Path) -> "Folder":
        if root.is_file():
            return cls(root.parent, (root.name,))
        if not root.is_dir():
            raise InputError(f"{root}: no such folder. Check the path.")
        files: list[str] = []
        empty: list[str] = []
        pending = [""]
        while pending:
            inside = pending.pop()
            if inside.count("/") > MAX_DEPTH or len(files) > MAX_FILES:
                raise InputError(
                    f"{root / inside}: over {MAX_DEPTH} folders deep or past {MAX_FILES:,} files. "
                    "Point at the data set's own folder, and remove any link that loops."
                )
            with os.scandir(root / inside) as listing:
                entries = [entry for entry in listing if entry.name[0] != "." and entry.name.lower() not in _LITTER]
            if inside and not entries:
                empty.append(inside.rstrip("/"))
            for entry in entries:
                if entry.is_dir():
                    pending.append(f"{inside}{entry.name}/")
                elif entry.is_file() or entry.is_symlink():
                    files.append(inside + entry.name)
        return cls(root, tuple(sorted(files)), tuple(sorted(empty)))

    def with_suffix(self, suffixes: Collection[str]) -> list[str]:
        return sorted(name for suffix in suffixes for name in self._by_suffix.get(suffix, ()))

    def named(self, *names: str) -> list[str]:
        candidates = self.with_suffix({suffix_of(name) for name in names})
        return [name for name in candidates if name.rpartition("/")[2].lower() in names]

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.files:
            names[suffix_of(name)].append(name)
        return names


class Finder:
    """Finds which of `names` a written path means. It only ever answers with one of them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)

    def has(self, written: str, beside: str) -> bool:
        return _joined(written, beside) in self._names

    def find(self, written: str, beside: str = "") -> list[str]:
        """The best matches, of which there should be one. Case, slashes, extension and stale folders may be off."""
        if (exact := _joined(written, beside)) in self._names:
            return [exact]
        *folders, base = folded(written.strip()).replace("\\", "/").split("/")
        found = self._by_base.get(base) or self._by_stem.get(base) or self._by_stem.get(stem_of(base), [])
        clues = {*folders, *folded(beside).split("/")}
        agreement = [len(clues.intersection(folded(name).split("/")[:-1])) for name in found]
        return sorted(name for name, score in zip(found, agreement, strict=True) if score == max(agreement))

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


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def suffix_of(name: str) -> str:
    _, dot, suffix = name.rpartition("/")[2].rpartition(".")
    return dot + suffix.lower() if dot else ""


def stem_of(name: str) -> str:
    base = name.rpartition("/")[2]
    return base.rpartition(".")[0] or base


def parent_of(name: str) -> str:
    return name.rpartition("/")[0]


def split_named(word: str) -> str | None:
    """The split that a word such as "Valid" or "train2017" stands for."""
    return SPLIT_NAMES.get(word.lower().rstrip("0123456789"))


def usual_good(labels: Iterable[str]) -> str | None:
    """The label, if any, that is a usual name for the clean class."""
    plain = {"".join(filter(str.isalnum, folded(label))): label for label in labels}
    return next((plain[name] for name in _GOOD_NAMES if name in plain), None)


def split_of(name: str) -> str:
    return next(filter(None, map(split_named, name.split("/")[:-1])), "train")
