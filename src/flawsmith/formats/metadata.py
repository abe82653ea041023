"""metadata.csv: a row per file, with its group and whatever else the user records."""

import csv
import io
import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from flawsmith.errors import InputError
from flawsmith.formats.finder import Finder
from flawsmith.formats.folder import folded, parent_of
from flawsmith.formats.text import FORMULA, inert, put_text, read_text

FILE_NAME = "metadata.csv"
# What we call a column, and the headings that mean it, best first.
HEADINGS = {
    "file": ("file", "filename", "filepath", "path", "image", "imagepath", "recording"),
    "label": ("label", "class", "category"),
    "group": ("group", "groupid"),
    "split": ("split",),
    "sample_rate": ("samplerate", "samplingrate", "rate", "fs"),
    "rpm": ("rpm", "speed"),
    "channel": ("channel", "channels"),
}

Facts = dict[str, str]


@dataclass
class MetadataFile:
    name: str
    encoding: str
    delimiter: str
    lines: list[str]
    columns: dict[str, int]
    width: int
    facts: dict[str, Facts] = field(default_factory=dict)  # by item name
    spans: dict[str, range] = field(default_factory=dict)  # the lines of each item's row

    def write(self, target: Path, kept: Collection[str], added: Iterable[Facts]) -> None:
        """The user's own lines, less the rows of items not `kept`, then a row for each added file."""
        dropped = {line for name, span in self.spans.items() if name not in kept for line in span}
        text = "".join(line for number, line in enumerate(self.lines) if number not in dropped)
        ending = self.lines[0][len(self.lines[0].rstrip("\r\n")) :] or "\n"
        rows = io.StringIO()
        writer = csv.writer(rows, delimiter=self.delimiter, lineterminator=ending)
        own = {cell for facts in self.facts.values() for cell in facts.values()}
        for facts in added:
            # The user's cells are repeated as they are, since their trainer compares them.
            row = {column: cell if cell in own else inert(cell) for column, cell in facts.items()}
            row["file"] = file_cell(posixpath.relpath(facts["file"], parent_of(self.name) or "."))
            cells = {self.columns[column]: cell for column, cell in row.items() if column in self.columns}
            writer.writerow(cells.get(index, "") for index in range(self.width))
        if rows.tell() and not text.endswith(("\n", "\r")):
            text += ending
        put_text(target / self.name, text + rows.getvalue(), self.encoding)


def file_cell(name: str) -> str:
    """The same path, in a form that a spreadsheet does not run as a formula."""
    return f"./{name}" if FORMULA.match(name) else name


def read_metadata(root: Path, name: str, finder: Finder, warnings: list[str], problems: list[str]) -> MetadataFile:
    """One metadata.csv, with its rows matched to the finder's names."""
    path = root / name
    text, encoding = read_text(path)
    lines = io.StringIO(text, newline="").readlines()
    start, delimiter, header = _find_header(path, lines)
    table = MetadataFile(name, encoding, delimiter, lines, _columns(header), len(header))
    reader, unknown, end = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), [], start
    try:
        for row in reader:
            span, end = range(end, start + reader.line_num), start + reader.line_num
            facts = {column: row[at].strip() for column, at in table.columns.items() if row[at:] and row[at].strip()}
            if "file" not in facts:
                continue
            found = finder.find(written := facts.pop("file"), parent_of(name))
            row_named = f"line {span.start + 1}, {written[:200]!r}"
            # A cell may hold a line break, but not further rows.
            below = (line.split(delimiter)[table.columns["file"] :] for line in lines[span.start + 1 : end])
            if any(cells and finder.find(cells[0]) for cells in below):
                problems.append(f"{path}, {row_named}: a quotation mark swallows the rows below it. Close it.")
            elif len(found) > 1:
                problems.append(f"{path}, {row_named}: could be {' or '.join(found[:3])}. Add its folder.")
            elif not found:
                unknown.append(row_named)
            elif table.facts.setdefault(found[0], facts) != facts:
                problems.append(f"{path}, {row_named}: has an earlier row that differs. Keep one of them.")
            else:
                table.spans[found[0]] = span
    except csv.Error as error:
        problems.append(f"{path}, line {end + 1}: {error}. Check its quotation marks.")
    if unknown and not table.facts:
        problems.append(f"{path}: none of its files exists ({unknown[0]}). Write paths from the folder it lies in.")
    elif unknown:
        warnings.append(f"{path}: {len(unknown)} rows name a file that does not exist (first: {unknown[0]}).")
    return table


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of lines down to the header, the delimiter, and the header's cells."""
    for number, line in enumerate(lines[:50], 1):
        readings = {mark: next(csv.reader([line[:10_000]], delimiter=mark, skipinitialspace=True)) for mark in ",;\t|"}
        delimiter = max(readings, key=lambda mark: len(_columns(readings[mark])))
        if "file" in _columns(readings[delimiter]):
            return number, delimiter, readings[delimiter]
    raise InputError(f"{path}: no header row with a `file` column. Add one, such as: file,label,group")


def _columns(header: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[(\[].*|[^a-z]|hz$", "", folded(cell)) for cell in header]
    found = {column: [plain.index(one) for one in headings if one in plain] for column, headings in HEADINGS.items()}
    return {column: places[0] for column, places in found.items() if places}
