"""CSV, LabVIEW's LVM and other text exports."""

import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flawsmith.errors import InputError
from flawsmith.formats.tapes import columns
from flawsmith.formats.tapes.columns import Columns, named
from flawsmith.formats.tapes.text_shape import TextShape, cells, is_number
from flawsmith.formats.text import read_start

CLOCK = r"\d:\d\d:\d\d"
CLOCK_UNITS = np.array([3600, 60, 1, 1e-6])  # a time that is spread over four columns

Axis = Callable[[np.ndarray], Any]  # from seconds to a column's values


def parse(path: Path) -> Columns:
    text, encoding = read_start(path)
    lines = io.StringIO(text, newline="").readlines()
    shape = TextShape.of(lines)
    table, header = _read_table(path, encoding, shape), lines[: shape.start]
    found, axes, places = Columns(), _clock_columns(table), []
    if axes:
        found.rate = columns.rate_of(table.iloc[:, :4].to_numpy() @ CLOCK_UNITS, "time")
    for place, name in enumerate(shape.names):
        values = table[place].to_numpy()
        if place in axes or not shape.first_row[place]:
            continue
        if not is_number(shape.first_row[place]):
            if re.search(CLOCK, shape.first_row[place]) and (dated := _dated_axis(table[place])):
                found.rate, axes[place] = columns.rate_of(dated[0], "time"), dated[1]
        elif named(columns.TIME_NAME, name) or columns.rises(values):
            rate = columns.rate_of(values, name)
            found.rate, axes[place] = found.rate or rate, _plain_axis(columns.time_unit(name) if rate else None)
        elif named(columns.RPM_NAME, name):
            found.rpm = float(np.nanmedian(values)) or None
        elif not named(columns.NOT_A_CHANNEL, name):
            places.append(place)
            found.channels[name if shape.names.count(name) == 1 else f"{name} {place + 1}"] = values
    found.rate = found.rate or _header_rate(header, shape)
    ending = "\r\n" if lines[0].endswith("\r\n") else "\n"

    def encode(wave: np.ndarray, picked: Sequence[int], rate: float | None, rpm: float | None) -> tuple[bytes, None]:
        """The example's own header and columns. Channels that are not used stay in their places, empty."""
        filled: dict[int, Any] = {place: axis(np.arange(len(wave)) / (rate or 1)) for place, axis in axes.items()}
        filled |= {
            place: np.full(len(wave), rpm)
            for place, name in enumerate(shape.names)
            if rpm and named(columns.RPM_NAME, name)
        }
        filled |= {places[index]: wave[:, column] for column, index in enumerate(picked)}
        printed = [
            _printed(filled[place], shape.decimal) if place in filled else ["" if place in places else cell] * len(wave)
            for place, cell in enumerate(shape.first_row)
        ]
        rows = "".join(shape.mark.join(row) + ending for row in zip(*printed, strict=True))
        return ("".join(_restated(line, shape, len(wave), rate) for line in header) + rows).encode(encoding), None

    found.encode = encode
    return found


def _read_table(path: Path, encoding: str, shape: TextShape) -> Any:
    import pandas as pd  # slow to import

    width = len(shape.first_row)
    with path.open(encoding=encoding, errors="replace") as file:
        # Not by pandas, which counts a header's lines otherwise where one has an open quotation mark.
        for _ in range(shape.start):
            file.readline()
        table = pd.read_csv(
            file,
            sep=r"\s+" if shape.mark == " " else shape.mark,
            decimal=shape.decimal,
            header=None,
            names=range(width),
            usecols=range(width),
            index_col=False,
            skip_blank_lines=False,
            low_memory=False,
            skipinitialspace=True,
        ).dropna(how="all")
    numeric = [place for place, cell in enumerate(shape.first_row) if is_number(cell)]
    for place in (own for own in numeric if table[own].dtype.kind not in "fiu"):
        written = table[place].astype(str).str.strip()
        table[place] = pd.to_numeric(written.str.replace(shape.decimal, "."), errors="coerce")
    sound = table[numeric].notna().all(axis=1).to_numpy()
    for place in (own for own, cell in enumerate(shape.first_row) if re.search(CLOCK, cell)):
        timed = table[place].astype(str).str.contains(CLOCK).to_numpy(bool, na_value=False)
        sound = sound & timed if timed.mean() > 0.5 else sound  # a remark may hold a time too
    # Lines after the last full row are a footer.
    end = len(sound) - int(sound[::-1].argmax())
    end = end if len(sound) - end <= 5 else len(sound)
    if not sound[:end].all():
        line = shape.start + 1 + table.index[sound.argmin()]
        raise InputError(
            f"line {line} holds NaN, text or an empty cell. Cut the recording there, or export it with plain numbers"
        )
    return table.iloc[:end]


def _clock_columns(table: Any) -> dict[int, Axis]:
    """Hour, minute, second and microsecond in the first four columns."""
    clock = table.iloc[:, :4].to_numpy()
    if (
        table.shape[1] < 5
        or clock.dtype.kind not in "fiu"
        or (clock[:, :3] % 1).any()
        or not columns.rises(clock @ CLOCK_UNITS)
    ):
        return {}
    if clock.min() < 0 or (clock.max(0) >= (24, 60, 61, 1e6 + 1)).any():
        return {}
    return {
        0: lambda t: t // 3600,
        1: lambda t: t // 60 % 60,
        2: lambda t: t // 1 % 60,
        3: lambda t: np.round(t % 1 * 1e6),
    }


def _plain_axis(unit: float | None) -> Axis:
    return lambda seconds: seconds / unit if unit else np.arange(len(seconds))


def _dated_axis(column: Any) -> tuple[np.ndarray, Axis] | None:
    """Only the time of day is read, so the order of day and month does not matter."""
    parts = column.astype(str).str.extract(r"^(.*?)(\d{1,2}):(\d\d):(\d\d(?:[.,]\d+)?)(.*)$")
    if parts.isna().any(axis=None):
        return None
    clock = parts[[1, 2, 3]].apply(lambda own: own.str.replace(",", ".").astype(float)).to_numpy()
    before, after = parts.iloc[0, 0], parts.iloc[0, 4]
    seconds = np.unwrap(clock @ CLOCK_UNITS[:3], period=12 * 3600)
    return seconds, lambda times: [
        f"{before}{t // 3600:02.0f}:{t // 60 % 60:02.0f}:{t % 60:09.6f}{after}" for t in times
    ]


def _header_rate(header: list[str], shape: TextShape) -> float | None:
    """From a line such as "Delta_X, 0.001" or "Sample rate: 2 kHz". The value may stand on the next line."""
    if any(named(r"^x_dimension\W+freq", line) for line in header):
        raise InputError(columns.SPECTRUM)
    for line, below in zip(header, [*header[1:], ""], strict=False):
        name, value = re.match(r"[#\s\"]*([^:=,;|\t\d]*)(.*)", line).groups()  # type: ignore[union-attr]
        digits = r"\d+(?:\.\d+)?" if shape.mark == "," else r"\d+(?:[.,]\d+)?"
        number = re.search(rf"({digits}(?:[eE][-+]?\d+)?)\s*(k?)", value if re.search(r"\d", value) else below)
        amount = float(number[1].replace(",", ".")) if number else 0
        if number and amount and named(columns.STEP_NAME, name):
            return 1 / (amount * columns.time_unit(value))
        if number and amount and named(columns.RATE_NAME, name):
            return amount * (1000 if number[2] else 1)
    return None


def _restated(line: str, shape: TextShape, length: int, rate: float | None) -> str:
    """A header line, with the number of samples and the time step of the new file."""
    name, *values = cells(line, shape.mark) or [""]
    stated = length if name == "Samples" else None
    if rate and (step := named(columns.STEP_NAME, name)) | named(columns.RATE_NAME, name):
        stated = 1 / rate if step else rate  # type: ignore[assignment]
    if stated is None or not any(map(is_number, values)):
        return line
    own = [_printed(np.array([stated]), shape.decimal)[0] if is_number(value) else value for value in values]
    return shape.mark.join([name, *own]) + line[len(line.rstrip("\r\n")) :]


def _printed(values: Any, decimal: str) -> list[str]:
    if isinstance(values, list):
        return values
    digits = 7 if values.dtype == np.float32 else 10
    return [f"{value:.{digits}g}".replace(".", decimal) for value in values.tolist()]
