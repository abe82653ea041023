"""Finds how a text export is laid out, from its first lines."""

import csv
import re
from dataclasses import dataclass
from itertools import takewhile

from flawsmith.errors import InputError

_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
_UNIT = re.compile(r"[(\[].*[)\]]|[mµu]?[sgv]|m+/s.{0,2}|hz|", re.IGNORECASE)
_MARKS = ("\t", ";", "|", ",", " ")
RUN = 3  # this many rows of numbers in a row are the data, and no setting in a header


@dataclass(frozen=True)
class TextShape:
    mark: str  # a space stands for any run of blanks
    decimal: str
    start: int  # the number of lines above the data
    first_row: list[str]
    names: list[str]

    @classmethod
    def of(cls, lines: list[str]) -> "TextShape":
        filled = [(number, line) for number, line in enumerate(lines) if re.search(r"[^\s,;|]", line)]
        readings = [reading for mark in _MARKS if (reading := _data_start(filled, mark)) is not None]
        if not readings:
            raise InputError("holds no rows of numbers. Remove it, or export the signal as a column")
        # The mark that parts the most numbers; a comma counts only if no other mark parts any.
        # Blanks count only if they leave no other mark inside a cell, since a date may hold some.
        place, mark, _ = max(readings, key=lambda own: (own[2] > 1, _rank(own[1], filled[own[0]][1]), own[2]))
        data, above = [line for _, line in filled[place : place + 200]], [line for _, line in filled[:place]]
        if mark == "," and all(re.fullmatch(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?", line.strip()) for line in data):
            mark = _comma_or_column(data, above)
        first = cells(data[0], mark)
        decimal = (
            ","
            if mark != "," and any("," in cell and is_number(cell) for row in data for cell in cells(row, mark))
            else "."
        )
        # A damaged row just below the header is data, and must be refused as such.
        near = [cells(line, mark) for line in above[::-1][: RUN + 1]]
        spoiled = len(list(takewhile(lambda row: len(row) == len(first) and any(map(is_number, row)), near)))
        if 0 < spoiled < len(near) and len(near[spoiled]) == len(first) > 1 and all(near[spoiled][1:]):
            place, above = place - spoiled, above[:-spoiled]
        headings = [
            row
            for line in above[::-1][:2]
            if len(row := cells(line, mark)) >= len(first) and not line.rstrip().endswith(":")
        ]
        names = headings[0] if headings else []
        if len(headings) == 2 and all(_UNIT.fullmatch(cell) for cell in headings[0]):
            names = [f"{name} ({unit.strip('()[]')})" for name, unit in zip(headings[1], headings[0], strict=False)]
        names = [
            own if own and not is_number(own) else f"column {n}"
            for n, own in enumerate((names + [""] * len(first))[: len(first)], 1)
        ]
        return cls(mark, decimal, filled[place][0], first, names)


def cells(line: str, mark: str) -> list[str]:
    if mark == " ":
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line.rstrip("\r\n")[:20_000]], delimiter=mark))]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _rank(mark: str, line: str) -> int:
    if mark == " " and any(re.search(r"\d[,;|]-?\d", cell) and not is_number(cell) for cell in line.split()):
        return 0
    return 1 if mark == "," else 2


def _data_start(filled: list[tuple[int, str]], mark: str) -> tuple[int, str, int] | None:
    """Where the first run of like rows begins, and how many numbers they hold."""
    run, pattern = 0, None
    for place, (_, line) in enumerate(filled):
        row = cells(line, mark)
        # Header lines of the kind "name, value" have a word first; data may have a date there.
        own = tuple(map(is_number, row)) if not re.match(r"[^\W\d]", row[0]) or is_number(row[0]) else ()
        own = own[: max((n + 1 for n, number in enumerate(own) if number), default=0)]
        run, pattern = (run + 1 if own == pattern else 1) if own else 0, own
        if run == RUN:
            return place - RUN + 1, mark, sum(own)
    return None


def _comma_or_column(data: list[str], above: list[str]) -> str:
    """Rows such as 0,52 are one number or two."""
    if any(re.match(r"-0,|.*,0\d|.*[eE]", line.strip()) for line in data):
        return ";"
    if above:
        return "," if "," in above[-1] else ";"
    raise InputError(f"{data[0].strip()!r} could be one number or two. Add a header row, or use a decimal point")
