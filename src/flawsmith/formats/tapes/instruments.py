"""TDMS and UFF, which need extras. Synthetic recordings for them are written as float WAV."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from flawsmith.errors import InputError
from flawsmith.formats.tapes.columns import SPECTRUM, Columns

SUFFIXES = (".tdms", ".uff", ".unv", ".uff58")
UFF_FUNCTION, UFF_TIME_RESPONSE = 58, 1


def parse(path: Path) -> Columns:
    found = _tdms_channels(path) if path.suffix.lower() == ".tdms" else _uff_channels(path)
    longest = max((len(values) for _, values, _ in found), default=0)
    rates = sorted({round(1 / step, 3) for _, values, step in found if step and 2 * len(values) > longest})
    if len(rates) > 1:
        raise InputError(f"its channels have the rates {' and '.join(map(str, rates))} Hz. Export those of one rate")
    names = [name for name, _, _ in found]
    channels = {
        name if names.count(name) == 1 else f"{name} {n}": values for n, (name, values, _) in enumerate(found, 1)
    }
    return Columns(channels, rates[0] if rates else None)


def _tdms_channels(path: Path) -> list[tuple[str, np.ndarray, float | None]]:
    groups = _extra("nptdms", "tdms").TdmsFile.read(path).groups()
    channels = [
        channel for group in groups for channel in group.channels() if len(channel) and channel.dtype.kind in "fiu"
    ]
    return [(channel.name, channel[:], channel.properties.get("wf_increment")) for channel in channels]


def _uff_channels(path: Path) -> list[tuple[str, np.ndarray, float | None]]:
    sets = _extra("pyuff", "uff").UFF(str(path)).read_sets()
    if not sets:
        raise InputError("holds no complete data set. Export it again, or end its last line")
    functions = [own for own in ([sets] if isinstance(sets, dict) else sets) if own["type"] == UFF_FUNCTION]
    waves = [own for own in functions if own["func_type"] == UFF_TIME_RESPONSE]
    if functions and not waves:
        raise InputError(SPECTRUM)
    return [(own["id1"].strip(), own["data"], own["abscissa_inc"]) for own in waves]


def _extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f"reading it needs the `{extra}` extra. Run: pip install {module}") from None
