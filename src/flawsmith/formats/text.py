"""Text files, in the encodings that editors and spreadsheets save."""

import re
from pathlib import Path

import charset_normalizer

from flawsmith.errors import InputError

MAX_TEXT_BYTES, START_BYTES = 512 * 2**20, 2**16
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030"]
FORMULA = re.compile(r"(?![-+]?\d+(?:\.\d+)?\Z)[-=+@\t\r]")


def require_small(path: Path, limit: int, size: int | None = None) -> None:
    """`size` is that of the unpacked content, where the file is packed."""
    if (path.stat().st_size if size is None else size) > limit:
        raise InputError(f"{path}: holds over the limit of {limit // 2**20:,} MB for its kind of file. Split it.")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> tuple[str, str]:
    """The text, and the encoding that writes it back."""
    require_small(path, limit)
    return _decoded(path.read_bytes(), path)


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def read_start(path: Path) -> tuple[str, str]:
    """Like `read_text`, for the first lines of a file of any size."""
    raw = first_bytes(path, START_BYTES)
    # Cut after a pair of plain bytes, which is between two letters in every encoding.
    whole = len(raw) == START_BYTES and re.match(rb"(?s)(?:..)*[\0-\x7f]{2}", raw)
    return _decoded(whole[0] if whole else raw, path)


def put_text(path: Path, text: str, encoding: str = "utf_8") -> None:
    """In `encoding`, unless that lacks some of the letters."""
    path.parent.mkdir(parents=True, exist_ok=True)
    raw = text.encode(encoding, "replace")
    path.write_bytes(raw if raw.decode(encoding) == text else text.encode("utf_8_sig", "replace"))


def inert(cell: object) -> object:
    """A CSV cell that a spreadsheet shows as text, and does not run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _decoded(raw: bytes, path: Path) -> tuple[str, str]:
    matches = charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS, threshold=1.0)
    # The library ranks by how much a reading looks like prose, which a table of short names does not.
    match = min(matches, key=lambda own: own.encoding not in ("ascii", "utf_8"), default=None)
    if match is None:
        raise InputError(f"{path}: not text in a known encoding. Save it as UTF-8.")
    marked = {"utf_8": "utf_8_sig"} if match.bom else {"ascii": "utf_8"}
    return str(match), marked.get(match.encoding, match.encoding)
