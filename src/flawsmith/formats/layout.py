"""What every format's reader and writer have in common."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from flawsmith.data.dataset import Item, Task
from flawsmith.errors import InputError
from flawsmith.formats.finder import Finder
from flawsmith.formats.folder import Folder, parent_of, split_named, split_of, usual_spellings
from flawsmith.formats.metadata import FILE_NAME, Facts, MetadataFile, read_metadata
from flawsmith.formats.text import FORMULA

MAX_CLASSES = 1000
LONGEST_CAUSE = 600  # a message may quote a file


class Layout:
    """One folder in one format. Reading fills `items`, and lists what is wrong in place of raising it."""

    name: ClassVar[str]

    def __init__(self, folder: Folder, good: str | None = None) -> None:
        self.folder = folder
        self.task: Task = "classes"
        self.items: list[Any] = []
        self.good = good  # what the user calls the clean class, which this folder need not have
        self.metadata: list[MetadataFile] = []
        self.warnings: list[str] = []
        self.problems: list[str] = []
        self.left_out: list[str] = []  # those of the problems that kept a file from becoming an item

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        raise NotImplementedError

    @classmethod
    def linkable(cls, folder: Folder) -> list[str]:
        """The files that may be links to elsewhere. Where annotations name files, none may."""
        return []

    def read(self) -> None:
        raise NotImplementedError

    def companions(self, item: Any) -> list[str]:
        """The label files that belong to this item alone."""
        return []

    def shared_files(self) -> list[str]:
        """The files that any part of the data set needs, such as a list of class names."""
        return []

    def directory_for(self, item: Any) -> str:
        """Where a synthetic item goes."""
        return parent_of(item.sources[0].name)

    def write_labels(self, item: Any, target: Path) -> None:
        """Write the companions of one synthetic item."""

    def write_index(self, kept: Sequence[Any], added: Sequence[Any], target: Path) -> None:
        """Write the files that list many items."""

    def join_splits(self, target: Path) -> None:
        """Tie together the `train` and `val` folders that were written below `target`."""

    def facts_of(self, item: Item) -> Facts:
        """What metadata.csv should say of a synthetic item."""
        return {"file": item.name, "group": item.group}

    def read_facts(self, names: Sequence[str]) -> dict[str, Facts]:
        """What metadata.csv says of each name, always with a `split` and a `group`."""
        for file in self.folder.named(FILE_NAME):
            with self.noting_problems(file):
                self.metadata.append(read_metadata(self.folder.root, file, Finder(names), self.warnings, self.problems))
        stated = {name: _meant(facts) for table in self.metadata for name, facts in table.facts.items()}
        # One part must not become two by its spelling.
        groups = usual_spellings(facts["group"] for facts in stated.values() if "group" in facts)
        splits = {parent: split_of(f"{parent}/") for parent in {parent_of(name) for name in names}}
        facts = {name: {"split": splits[parent_of(name)], "group": ""} | stated.get(name, {}) for name in names}
        for name in stated:
            facts[name]["group"] = groups.get(facts[name]["group"], "")
            if split := split_named(facts[name]["split"]):
                facts[name]["split"] = splits[parent_of(name)] if split == "train" else split
            else:
                self.problems.append(
                    f"{self.folder.root / name}: metadata.csv gives it the split {facts[name]['split']!r}. "
                    "Use train, val or test."
                )
        return facts

    @contextmanager
    def noting_problems(self, name: str, entry: str = "") -> Iterator[None]:
        """Whatever goes wrong inside becomes a problem that names the file and the entry."""
        try:
            yield
        except Exception as error:  # parsers of damaged files raise errors of every kind
            path = f"{self.folder.root}{os.sep}{name.replace('/', os.sep)}"
            self.problems.append(f"{path}{entry}: {_cause_and_cure(error, path)}.")


def _cause_and_cure(error: Exception, path: str) -> str:
    said = str(error).removeprefix(f"{Path(path)}: ").rstrip(".")
    if len(said) > LONGEST_CAUSE:
        said = f"{said[: LONGEST_CAUSE // 2]} ... {said[-LONGEST_CAUSE // 2 :]}"
    if isinstance(error, InputError):
        return said
    if isinstance(error, KeyError):
        return f"has no {said}. Export it again"
    if isinstance(error, RecursionError):
        return "is nested too deeply. Export it again"
    if isinstance(error, MemoryError):
        return "needs more memory than there is. Split it"
    return f"cannot be read ({' '.join(said.split())}). Mend or export it again"


def _meant(facts: Facts) -> Facts:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    return {key: cell[1:] if cell[0] == "'" and FORMULA.match(cell, 1) else cell for key, cell in facts.items()}
