"""Makes an output folder appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from flawsmith import team
from flawsmith.errors import InputError


@dataclass(frozen=True)
class Stage:
    draft: Path  # becomes the output
    scratch: Path  # is deleted in any case
    kept: Path  # outlives an interrupted run, for the same command to go on from


def check_output(out: Path, inputs: Iterable[Path]) -> None:
    for given in inputs:
        if out.resolve().is_relative_to(given.resolve()):
            raise InputError(
                f"{out}: lies inside the input {given}, which is never changed. Choose a folder outside it."
            )
        if given.resolve().is_relative_to(work := _work_folder(out)):
            raise InputError(f"{given}: lies inside {work}, which a run clears. Move it elsewhere.")
    if out.is_symlink() or (out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise InputError(f"{out}: already exists, and nothing is overwritten. Choose another folder, or remove it.")


@contextmanager
def staged(out: Path, inputs: Iterable[Path] = ()) -> Iterator[Stage]:
    """Work in a hidden folder beside `out`, and rename the draft when the block ends well.

    Whatever the other members of a team put in their stages is thrown away.
    """
    if not team.leads():
        with tempfile.TemporaryDirectory(prefix="flawsmith-") as own:
            yield Stage(Path(own), Path(own), Path(own))
        return
    check_output(out, inputs)
    out, work = out.resolve(), _work_folder(out)
    stage = Stage(work / "draft", work / "scratch", work / "kept")
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{out}: another run is writing it. Wait for that one, or choose another folder.") from None
    try:
        for folder in (stage.draft, stage.scratch):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        yield stage
        if out.exists():
            out.rmdir()
        stage.draft.rename(out)
        shutil.rmtree(stage.kept, ignore_errors=True)
    finally:
        for folder in (stage.draft, stage.scratch):
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        if not stage.kept.exists():
            with suppress(OSError):  # another run may have begun in it
                (work / "lock").unlink(missing_ok=True)
                work.rmdir()


def _work_folder(out: Path) -> Path:
    return out.resolve().parent / f".{out.resolve().name}.partial"
