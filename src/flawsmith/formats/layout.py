"""What every format's reader and writer have in common."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from flawsmith.data.dataset import Item, Task
from flawsmith.errors import InputError
from flawsmith.formats.folder import Folder, parent_of, split_named, split_of
from flawsmith.formats.metadata import Facts, MetadataFile, read_metadata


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
        self.metadata = read_metadata(self.folder, names, self.warnings)
        stated = {name: facts for table in self.metadata for name, facts in table.facts.items()}
        splits = {parent: split_of(f"{parent}/") for parent in {parent_of(name) for name in names}}
        facts = {name: {"split": splits[parent_of(name)], "group": ""} | stated.get(name, {}) for name in names}
        for name in stated:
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
        path = f"{self.folder.root}{os.sep}{name}"
        try:
            yield
        except InputError as error:
            self.problems.append(f"{path}{entry}: {str(error).removeprefix(f'{path}: ').rstrip('.')}.")
        except KeyError as error:
            self.problems.append(f"{path}{entry}: has no {error}. Export it again.")
        except Exception as error:  # parsers of damaged files raise errors of every kind
            self.problems.append(f"{path}{entry}: cannot be read ({error}). Mend or export it again.")
