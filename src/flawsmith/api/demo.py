"""`demo`: the main job on real solar cells, from the `elpv-dataset` package, or on simulated bearings."""

import importlib.util
import os
import shutil
from itertools import islice
from pathlib import Path

from flawsmith.api.augmenting import augment
from flawsmith.api.results import Result
from flawsmith.errors import InputError
from flawsmith.formats.tapes.wav import as_float_wav
from flawsmith.seeds import random_stream
from flawsmith.storage.staging import check_output, staged
from flawsmith.storage.tables import write_table
from flawsmith.vibration.simulator import simulate_bearing

# (split, class): how many cells. Many good ones and few bad ones, as on a production line.
CELLS = {("train", "good"): 60, ("train", "defective"): 15, ("test", "good"): 60, ("test", "defective"): 60}
DEFECT_RATINGS = {"0.0": "good", "1.0": "defective"}
SIMULATED_RATE, SIMULATED_FAULTS = 12_000, ("outer", "inner")
CREDIT = """Electroluminescence images of solar cells from the ELPV data set, made and labelled by
Claudia Buerhop-Lutz, Sergiu Deitsch and colleagues. Licence: CC BY-NC-SA 4.0.
"""


def demo(
    out: str | os.PathLike | None = None, *, time: str | float = "2m", method: str = "auto", signals: bool = False
) -> Result:
    """Lay out a small data set in `<out>-data`, and augment it into `out`."""
    target = Path(out) if out else _unused_name("flawsmith-demo-signals" if signals else "flawsmith-demo")
    check_output(target, [])
    data = target.with_name(f"{target.name}-data")
    if not (data / "CREDIT.txt").is_file():
        with staged(data) as stage:
            (_simulate_bearings if signals else _lay_out_cells)(stage.draft)
    return augment(data, target, time=time, method=method)


def _unused_name(name: str) -> Path:
    names = (Path(name if number == 1 else f"{name}-{number}") for number in range(1, 10_000))
    return next(path for path in names if not path.exists())


def _simulate_bearings(folder: Path) -> None:
    """Healthy at three speeds, and a second of each fault at just one. The test has faults at the other two."""
    rng, rows = random_stream("demo"), [("file", "sample_rate", "rpm")]
    for split, label, rpm, seconds in (
        *(("train", "normal", rpm, 8.0) for rpm in (1300, 1500, 1700)),
        *(("train", fault, 1500, 1.0) for fault in SIMULATED_FAULTS),
        *(("test", label, rpm, 1.0) for label in ("normal", *SIMULATED_FAULTS) for rpm in (1300, 1700) * 6),
    ):
        (folder / split / label).mkdir(parents=True, exist_ok=True)
        name = f"{split}/{label}/{rpm}rpm_{len(rows)}.wav"
        wave = simulate_bearing(label, rpm, seconds, rng, SIMULATED_RATE, rng.uniform(0.7, 1.3))
        (folder / name).write_bytes(as_float_wav(wave, SIMULATED_RATE)[0])
        rows.append((name, str(SIMULATED_RATE), str(rpm)))
    write_table(folder / "metadata.csv", rows[0], rows[1:])
    (folder / "CREDIT.txt").write_text("Simulated by flawsmith.\n")


def _lay_out_cells(folder: Path) -> None:
    package = importlib.util.find_spec("elpv_dataset")
    if package is None or package.origin is None:
        raise InputError("The demo's images are not installed. Run: pip install elpv-dataset")
    source = Path(package.origin).parent / "data"
    rows = [line.split() for line in (source / "labels.csv").read_text().splitlines()]
    for rating, label in DEFECT_RATINGS.items():
        cells = iter(random_stream("demo").permutation([name for name, *rest in rows if rest == [rating, "mono"]]))
        for split in ("train", "test"):
            (folder / split / label).mkdir(parents=True)
            for name in islice(cells, CELLS[split, label]):
                shutil.copy(source / name, folder / split / label)
    (folder / "CREDIT.txt").write_text(CREDIT)
