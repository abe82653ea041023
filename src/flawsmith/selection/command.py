"""Scores the candidates with the user's own training command."""

import math
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from flawsmith.data.dataset import EXCERPT, DataSet, Item
from flawsmith.data.signals import SignalItem
from flawsmith.errors import InputError
from flawsmith.formats.folder import split_named
from flawsmith.formats.writing import write_dataset
from flawsmith.metrics.gain import Comparison, paired_gain
from flawsmith.progress import listener
from flawsmith.selection.judging import Trial
from flawsmith.selection.search import OutOfTimeError
from flawsmith.selection.trial import REAL_ONLY
from flawsmith.training.budget import Budget

FOLDERS = ("{train}", "{val}")
SEED_VARIABLE = "FLAWSMITH_SEED"
LAST_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?=%?\s*$)")


def command_words(command: str) -> list[str]:
    """No shell sees them, so nothing in a name or a path can become a command."""
    try:
        words = shlex.split(command.replace(os.sep, "/"))
    except ValueError as error:
        raise InputError(f"--judge-command {command}: {str(error).lower()}. Check its quotes.") from None
    if not words or not shutil.which(words[0]):
        raise InputError(f"--judge-command {command}: no such program. Begin it with one, such as python.")
    named = [any(folder in word for word in words) for folder in FOLDERS]
    if any(named) != all(named):
        raise InputError(f"--judge-command {command}: names one folder only. Use both {' and '.join(FOLDERS)}.")
    return words if all(named) else [*words, *FOLDERS]


class CommandScorer:
    def __init__(self, words: list[str], scratch: Path, limit: Budget) -> None:
        self.words, self.scratch, self.limit = words, scratch, limit
        self.scores: dict[str, list[float]] = {}

    def run(self, trials: Sequence[tuple[str, Trial]]) -> None:
        for arm, trial in trials:
            listener().update(trial.budget.stage, 0)
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                score = self._score(self._words_for(trial, Path(folder).absolute()), trial.seed)
            self.scores.setdefault(arm, []).append(score)

    def comparison(self, arm: str) -> Comparison:
        own = np.array(self.scores[arm])
        return Comparison(paired_gain(np.array(self.scores[REAL_ONLY][: len(own)]), own), {}, {})

    def _words_for(self, trial: Trial, folder: Path) -> list[str]:
        """The command, with the trial's data written into `folder`."""
        train, val = _written(trial.real, trial.added, folder / "train"), _written(trial.held, [], folder / "val")
        trial.real.layout.join_splits(folder)
        # In one pass, since a path may itself hold such a word.
        paths = dict(zip(FOLDERS, (str(train), str(val)), strict=True))
        return [re.sub("|".join(map(re.escape, FOLDERS)), lambda own: paths[own[0]], word) for word in self.words]

    def _score(self, words: list[str], seed: int) -> float:
        said = f"--judge-command {shlex.join(self.words)}"
        with _started(words, seed, said) as process:
            try:
                output, errors = process.communicate(timeout=self.limit.seconds_left)
            except subprocess.TimeoutExpired:
                done = sum(map(len, self.scores.values()))
                raise OutOfTimeError(f"{said}: time ran out after {done} runs of it. Allow more --time.") from None
            finally:
                _stop(process)
        if process.returncode:
            cause = (errors.strip() or output.strip()).rpartition("\n")[2]
            raise InputError(f"{said}: ended with status {process.returncode} ({cause}). Mend it, and run again.")
        found = LAST_NUMBER.search(output.rstrip()[-200:])
        if not found or not math.isfinite(score := float(found[0]) / (100 if output.rstrip().endswith("%") else 1)):
            raise InputError(f"{said}: its output does not end in a number. Print the score last, higher being better.")
        return score


def _written(data: DataSet, added: Sequence[Item], target: Path) -> Path:
    """The folder that holds the items. A part of a recording is cut out, since the rest may be on the other side."""
    parts = [item for item in data.items if isinstance(item, SignalItem) and item.span]
    excerpts = [replace(item.made(item.samples(), item.rpm), method=EXCERPT) for item in parts]
    write_dataset(data.having(item for item in data.items if item not in parts), [*excerpts, *added], target)
    first, *others = {item.name.partition("/")[0] for item in data.items}
    return target / first if split_named(first) and not others else target


def _started(words: list[str], seed: int, said: str) -> subprocess.Popen:
    try:
        return subprocess.Popen(
            [shutil.which(words[0]) or words[0], *words[1:]],  # Windows itself would look for an .exe only
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {SEED_VARIABLE: str(seed)},
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise InputError(f"{said}: cannot be started ({error.strerror}). Begin it with its interpreter.") from None


def _stop(process: subprocess.Popen) -> None:
    """With its workers, which would otherwise train on."""
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        for own in (*parent.children(recursive=True), parent):
            with suppress(psutil.NoSuchProcess):
                own.kill()
