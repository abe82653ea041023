"""Progress on standard error: live bars in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from flawsmith.cli.show import plain
from flawsmith.progress import Listener, listening

LOG_SECONDS, QUIET_SECONDS = 15.0, 2.0


class Logged(Listener):
    def __init__(self) -> None:
        self.deadline: float | None = None
        self.stage, self.stage_began, self.next_line = "", 0.0, time.monotonic() + QUIET_SECONDS

    def plan(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds

    def note(self, text: str) -> None:
        typer.echo(f"Note: {plain(text)}", err=True)

    def update(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        if stage != self.stage:
            self.stage, self.stage_began = stage, now
        if self.deadline:
            left = f"at most {_minutes(self.deadline - now)} left"
        else:
            left = f"about {_minutes((now - self.stage_began) * (1 / fraction - 1))} left" if fraction > 0.01 else ""
        self.show(plain(stage).replace("/", " > "), min(fraction, 1.0), left)

    def show(self, stage: str, fraction: float, left: str) -> None:
        if time.monotonic() > self.next_line:
            self.next_line = time.monotonic() + LOG_SECONDS
            typer.echo(f"{stage}: {fraction:.0%}, {left}".rstrip(", "), err=True)


class Live(Logged):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        super().__init__()
        columns = (SpinnerColumn(), BarColumn(20), TextColumn("{task.description}", markup=False))
        self.bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
        self.task = self.bar.add_task("starting", total=1)

    def note(self, text: str) -> None:
        self.bar.console.print(f"Note: {plain(text)}", markup=False, highlight=False, emoji=False)

    def show(self, stage: str, fraction: float, left: str) -> None:
        self.bar.update(self.task, completed=min(fraction, 0.999), description=f"{left}  {stage}".strip())


@contextmanager
def shown_progress() -> Iterator[None]:
    if sys.stderr.isatty():
        with (live := Live()).bar, listening(live):
            yield
    else:
        with listening(Logged()):
            yield


def _minutes(seconds: float) -> str:
    return "{}:{:02d}".format(*divmod(max(0, round(seconds)), 60))
