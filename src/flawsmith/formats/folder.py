"""The files of a data set, listed once, and what their names mean."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from flawsmith.errors import InputError

MAX_FILES, MAX_DEPTH = 2_000_000, 16
_SPLIT = re.compile(
    r"(?:(?P<train>train|training|训练)|(?P<val>val|valid|validation|验证)|(?P<test>test|testing|测试))"
    r"(?:[ _-]?(?:set|data|images)|集)?\d*"
)
_GOOD_NAMES = ("good", "ok", "normal", "healthy", "clean", "pass", "defectfree", "nodefect", "free", "正常", "良品")
_LITTER = re.compile(
    r"\.|~\$|(?:__macosx|(?:eh)?thumbs\.db|desktop\.ini|__pycache__|@eadir|\$recycle\.bin|system volume information)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Folder:
    """`files` and `empty` (the folders that hold nothing) are paths below `root`, with forward slashes."""

    root: Path
    files: tuple[str, ...]
    empty: tuple[str, ...] = ()
    outside: Mapping[str, Path] = field(default_factory=dict)  # the files that links lead to, where not below `root`
    dead_links: tuple[str, ...] = ()

    @classmethod
    def scan(cls, root: Path) -> "Folder":
        try:
            if root.is_file():
                return cls(root.parent, (root.name,))
            if not root.is_dir():
                raise InputError(f"{root}: no such folder. Check the path.")
            return cls._walk(root)
        except OSError as error:
            raise InputError(f"{error.filename or root}: cannot be listed ({error.strerror}). Check access.") from None

    @classmethod
    def _walk(cls, root: Path) -> "Folder":
        files, empty, dead, outside = [], [], [], {}
        home, pending, seen = root.resolve(), [""], 0
        while pending:
            inside = pending.pop()
            if inside.count("/") > MAX_DEPTH or seen > MAX_FILES:
                raise InputError(
                    f"{root / inside}: over {MAX_DEPTH} folders deep or past {MAX_FILES:,} files. "
                    "Point at the data set's own folder, and remove any link that loops."
                )
            with os.scandir(real := (root / inside).resolve()) as listing:
                entries = [entry for entry in listing if not _LITTER.match(entry.name)]
            seen, abroad = seen + len(entries), not real.is_relative_to(home)
            if inside and not entries:
                empty.append(inside.rstrip("/"))
            for entry in entries:
                name, linked = inside + entry.name, entry.is_symlink()
                if linked and not os.path.exists(entry):  # noqa: PTH110
                    dead.append(name)
                elif entry.is_dir():
                    pending.append(f"{name}/")
                elif entry.is_file():
                    files.append(name)
                    if (linked or abroad) and not (target := Path(entry).resolve()).is_relative_to(home):
                        outside[name] = target
        return cls(root, tuple(sorted(files)), tuple(sorted(empty)), outside, tuple(sorted(dead)))

    def without(self, names: Collection[str]) -> "Folder":
        return replace(self, files=tuple(name for name in self.files if name not in names)) if names else self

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


def tidy(name: object) -> str:
    """A class or group name with single spaces, and with its accents stored in one way."""
    return unicodedata.normalize("NFC", " ".join(str(name).split()))


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case, spacing, a final dot or letter forms."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in Counter(names).items():
        spellings[folded(tidy(name)).rstrip(".")][name] = count
    return {name: tidy(counts.most_common(1)[0][0]) for counts in spellings.values() for name in counts}


def suffix_of(name: str) -> str:
    _, dot, suffix = name.rpartition("/")[2].rpartition(".")
    return dot + suffix.lower() if dot else ""


def stem_of(name: str) -> str:
    base = name.rpartition("/")[2]
    return base.rpartition(".")[0] or base


def parent_of(name: str) -> str:
    return name.rpartition("/")[0]


def folders_of(name: str) -> list[str]:
    """The folders above a file, folded."""
    return folded(name).split("/")[:-1]


@lru_cache(maxsize=1024)
def split_named(word: str) -> str | None:
    """The split that a word such as "Valid", "test_set" or "train2017" stands for."""
    match = _SPLIT.fullmatch(folded(word))
    return match.lastgroup if match else None


def split_of(name: str) -> str:
    return next(filter(None, map(split_named, name.split("/")[:-1])), "train")


def usual_good(labels: Iterable[str]) -> str | None:
    """The label, if any, that is a usual name for the clean class."""
    plain = {"".join(filter(str.isalnum, folded(label))): label for label in labels}
    return next((plain[name] for name in _GOOD_NAMES if name in plain), None)
