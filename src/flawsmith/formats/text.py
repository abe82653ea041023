"""Text files, in the encodings that editors and spreadsheets save."""

from pathlib import Path

import charset_normalizer

from flawsmith.errors import InputError

MAX_TEXT_BYTES, START_BYTES = 512 * 2**20, 2**16
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030"]


def read_text(path: Path) -> tuple[str, str]:
    """The text, and the encoding that writes it back."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_TEXT_BYTES // 2**20} MB for a text file. Split it.")
    return _decoded(path.read_bytes(), path)


def read_start(path: Path) -> tuple[str, str]:
    """Like `read_text`, for the first lines of a file of any size."""
    with path.open("rb") as file:
        return _decoded(file.read(START_BYTES), path)


def _decoded(raw: bytes, path: Path) -> tuple[str, str]:
    match = charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError(f"{path}: not text in a known encoding. Save it as UTF-8.")
    marked = {"utf_8": "utf_8_sig"} if match.bom else {"ascii": "utf_8"}
    return str(match), marked.get(match.encoding, match.encoding)
