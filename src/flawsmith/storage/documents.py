"""Our own JSON files, which carry a format version."""

import json
from pathlib import Path
from typing import Any

from flawsmith import __version__
from flawsmith.errors import InputError

FORMAT_VERSION = 1


def write_document(path: Path, content: dict[str, Any]) -> dict[str, Any]:
    """Write `content` with the versions, and return it as it will be read back."""
    versioned = content | {"format_version": FORMAT_VERSION, "flawsmith": __version__}
    text = json.dumps(versioned, indent=2, ensure_ascii=False, allow_nan=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    return json.loads(text)


def read_document(path: Path, *needed: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Point at what flawsmith wrote.") from None
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        raise InputError(f"{path}: has no format version. Point at what flawsmith wrote.")
    if content["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: has the newer format {content['format_version']}. Upgrade flawsmith.")
    if missing := [key for key in needed if key not in content]:
        raise InputError(f"{path}: has no {missing[0]!r}. Point at the unchanged file that flawsmith wrote.")
    return content
