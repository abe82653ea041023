"""MATLAB and NumPy files: named arrays, of which the long ones are channels."""

import io
import struct
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flawsmith.data.signals import Tape
from flawsmith.errors import InputError
from flawsmith.formats.tapes import columns
from flawsmith.formats.tapes.columns import MAX_PARSED_BYTES, Columns, named
from flawsmith.formats.text import require_small

SUFFIXES = (".mat", ".npz")
MAT_HEADER_BYTES, MAT_COMPRESSED = 128, 15
Variables = dict[str, np.ndarray]  # by dotted path


def parse(path: Path) -> Columns:
    if path.suffix.lower() == ".npz":
        with np.load(path, allow_pickle=False) as packed:
            require_small(path, MAX_PARSED_BYTES, sum(entry.file_size for entry in packed.zip.infolist()))
            return _columns(dict(_numeric(dict(packed))), _save_npz)
    from pymatreader import read_mat
    from scipy.io import matlab

    version = matlab.matfile_version(path)[0]
    if version:
        require_small(path, MAX_PARSED_BYTES, _unpacked_hdf5(path) if version == 2 else _unpacked_v5(path))
    with warnings.catch_warnings(action="ignore"):  # about MATLAB objects, which hold no waveform for us
        variables = dict(_numeric(read_mat(path)))
    # The reader drops whether a vector was a row or a column, and the user's own code may care.
    shapes = {name: shape for name, shape, _ in matlab.whosmat(path)} if version < 2 else {}
    rows = {name for name, shape in shapes.items() if len(shape) == 2 and shape[0] == 1}
    return _columns(variables, lambda made: _save_mat({n: v[None] if n in rows else v for n, v in made.items()}))


def open_npy(path: Path) -> Tape:
    """Mapped, not loaded, so that its size does not matter."""
    return array_tape(lambda: np.load(path, mmap_mode="r", allow_pickle=False))


def array_tape(load: Callable[[], np.ndarray]) -> Tape:
    stored = load()
    if stored.dtype.kind == "c":
        raise InputError(columns.SPECTRUM)
    if (
        stored.dtype.kind not in "fiu"
        or stored.ndim not in (1, 2)
        or (stored.ndim == 2 and min(stored.shape) > columns.MOST_CHANNELS)
    ):
        raise InputError(
            f"holds {stored.dtype} of shape {stored.shape}. Save one recording to a file, as (samples, channels)"
        )
    shape, dtype, (length, count) = stored.shape, stored.dtype, _upright(stored).shape

    def encode(wave: np.ndarray, picked: Sequence[int], rate: float | None, rpm: float | None) -> tuple[bytes, None]:
        every = np.zeros((len(wave), count), wave.dtype)
        every[:, picked] = wave
        np.save(stream := io.BytesIO(), _shaped_like(every, shape, dtype))
        return stream.getvalue(), None

    def read(start: int, stop: int) -> np.ndarray:
        return columns.as_float32(_upright(load())[start:stop])

    return Tape(tuple(map(str, range(1, count + 1))), length, None, read, encode)


def _unpacked_v5(path: Path) -> int:
    """The bytes that the variables of a MATLAB file take, each of which begins with its type and size."""
    total = 0
    with path.open("rb") as file:
        tag = "<II" if file.read(MAT_HEADER_BYTES).endswith(b"IM") else ">II"
        while len(start := file.read(8)) == 8:
            kind, size = struct.unpack(tag, start)
            end = file.tell() + size
            if kind == MAT_COMPRESSED:
                size = struct.unpack(tag, zlib.decompressobj().decompress(file.read(4096), 8))[1]
            total += size
            file.seek(end)
    return total


def _unpacked_hdf5(path: Path) -> int:
    """The same for version 7.3, whose variables could also be made to stand for other files."""
    import h5py

    links: dict[str, Any] = {}
    with h5py.File(path, "r") as file:
        file.visititems_links(links.__setitem__)
        plain = [file[name] for name, link in links.items() if isinstance(link, h5py.HardLink)]
        arrays = [own for own in plain if isinstance(own, h5py.Dataset)]
        if len(plain) < len(links) or any(own.external or own.is_virtual for own in arrays):
            raise InputError("holds links in place of values. Save the values themselves")
        return sum(own.nbytes for own in arrays)


def _columns(variables: Variables, save: Callable[[Variables], bytes]) -> Columns:
    found = Columns()
    scalars = {name: value for name, value in variables.items() if value.size == 1 and value.dtype.kind != "c"}
    found.rate, found.rpm = (
        next((float(value.item()) for name, value in scalars.items() if named(pattern, name) and value > 0), None)
        for pattern in (columns.RATE_NAME, columns.RPM_NAME)
    )
    homes: list[tuple[str, int]] = []  # each channel's variable, and its column there
    axes: list[tuple[str, int]] = []
    for name, value in variables.items():
        if value.size == 1 or value.ndim > 2 or named(columns.NOT_A_CHANNEL, name.rpartition(".")[2]):
            continue
        if value.dtype.kind == "c":
            raise InputError(columns.SPECTRUM)
        for number, values in enumerate(_upright(value).T):
            if columns.rises(values):
                axes.append((name, number))
                found.rate = found.rate or columns.rate_of(values, name.rpartition(".")[2])
            else:
                homes.append((name, number))
                found.channels[name if values.size == value.size else f"{name}[{number + 1}]"] = values
    forms = {
        name: (value.shape, value.dtype, _upright(value).shape[1])
        for name, value in variables.items()
        if value.ndim <= 2
    }

    def encode(wave: np.ndarray, picked: Sequence[int], rate: float | None, rpm: float | None) -> tuple[bytes, None]:
        filled = {homes[index]: wave[:, column] for column, index in enumerate(picked)}
        filled |= {axis: np.arange(len(wave)) / (rate * columns.time_unit(axis[0]) if rate else 1) for axis in axes}
        made = dict(scalars)
        for pattern, stated in ((columns.RATE_NAME, rate), (columns.RPM_NAME, rpm)):
            made |= {name: np.array(stated) for name in scalars if stated and named(pattern, name)}
        for name in dict.fromkeys(name for name, _ in filled):
            shape, dtype, count = forms[name]
            every = np.stack([filled.get((name, number), np.zeros(len(wave))) for number in range(count)], 1)
            made[name] = _shaped_like(every, shape, dtype)
        return save(made), None

    found.encode = encode
    return found


def _numeric(content: Any, path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(content, dict):
        for name, value in content.items():
            if not name.startswith(("__", "#")):
                yield from _numeric(value, f"{path}.{name}".lstrip("."))
    elif isinstance(content, list | tuple):
        for number, value in enumerate(content, 1):
            yield from _numeric(value, f"{path}_{number}")
    elif (array := np.asarray(content)).dtype.kind in "fiuc" and array.size:
        yield path, array


def _upright(array: np.ndarray) -> np.ndarray:
    """(samples, channels), where the longer axis is time."""
    return array.reshape(-1, 1) if array.ndim < 2 else array if array.shape[0] >= array.shape[1] else array.T


def _shaped_like(wave: np.ndarray, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    if dtype.kind in "iu":
        wave = np.rint(wave).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return (wave[:, 0] if len(shape) == 1 else wave if shape[0] >= shape[1] else wave.T).astype(dtype)


def _save_npz(variables: Variables) -> bytes:
    np.savez(stream := io.BytesIO(), allow_pickle=False, **variables)
    return stream.getvalue()


def _save_mat(variables: Variables) -> bytes:
    from scipy.io import savemat

    nested: dict[str, Any] = {}
    for path, value in variables.items():
        *parents, name = path.split(".")
        home = nested
        for parent in parents:
            home = home.setdefault(parent, {})
        home[name] = value
    savemat(stream := io.BytesIO(), nested, oned_as="column", long_field_names=True)
    # The header's text would hold the time of writing, and a recipe must give the same bytes.
    return b"MATLAB 5.0 MAT-file".ljust(116) + stream.getvalue()[116:]
