"""How long a piece of work may take, and the record that lets it be repeated exactly."""

import math
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from flawsmith.errors import InputError

_UNIT_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


@dataclass(frozen=True)
class Budget:
    """A deadline or a step count for one named stage.

    Whatever a stage decides from the clock goes into `ledger`. A stage that finds its entry there follows
    the entry and ignores the clock, which is how a recipe replays a run.
    """

    deadline: float = math.inf
    steps: int | None = None
    stage: str = ""
    ledger: dict[str, list[int]] = field(default_factory=dict)
    spent: dict[str, float] = field(default_factory=dict)  # the seconds of each training, with those before a resume
    checkpoints: Path | None = None
    joint: bool = False  # whether the whole team trains this stage together

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    def part(self, name: str, share: float = 1.0) -> "Budget":
        """A stage inside this one that starts now, and may use `share` of the time left."""
        return self.lasting(name, share * self.seconds_left)

    def lasting(self, name: str, seconds: float) -> "Budget":
        deadline = time.monotonic() + min(seconds, self.seconds_left)
        return replace(self, deadline=deadline, stage=f"{self.stage}/{name}".lstrip("/"))

    def at_most(self, steps: int) -> "Budget":
        """For a stage that gains nothing from more steps than these."""
        return replace(self, steps=min(self.steps, steps)) if self.steps else self


def parse_seconds(duration: str | float) -> float:
    """Seconds in a duration such as 90, "90s", "5m" or "1h30m"."""
    text = str(duration).lower().replace(" ", "")
    term = r"(\d+(?:\.\d+)?)(sec|s|min|m|h|$)"
    seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(term, text))
    if not re.fullmatch(f"(?:{term})+", text) or seconds <= 0:
        raise InputError(f"--time {duration}: not a duration. Write it like 90s, 5m or 1h30m.")
    return seconds


def in_words(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} hours"
