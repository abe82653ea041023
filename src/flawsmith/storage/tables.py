"""CSV files that a spreadsheet opens as text, whatever the names in them."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from flawsmith.data.dataset import Item
from flawsmith.formats.text import inert


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(map(inert, row) for row in (header, *rows))


def write_provenance(path: Path, added: Iterable[Item], method: str, seed: int, below: str = "") -> None:
    """synthetic.csv. Files are named from the data set that was written, and sources from the one that was read."""
    rows = (
        (
            below + item.name,
            item.label,
            item.method or method,
            seed,
            item.group,
            "|".join(dict.fromkeys(source.name for source in item.sources)),
            item.warning,
        )
        for item in added
    )
    write_table(path, ("file", "class", "method", "seed", "group", "sources", "warning"), rows)
