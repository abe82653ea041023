"""When a command began, and so when it must end."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flawsmith.progress import listener
from flawsmith.training.budget import parse_seconds

DEFAULT_TIME = "5m"

_began: ContextVar[float | None] = ContextVar("began", default=None)


@contextmanager
def counting_from(moment: float) -> Iterator[None]:
    """Charge the time since `moment`, such as start-up, to the verb that is called inside."""
    token = _began.set(moment)
    try:
        yield
    finally:
        _began.reset(token)


class Clock:
    def __init__(self, duration: str | float) -> None:
        self.began, self.allowed = _began.get() or time.monotonic(), parse_seconds(duration)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    def deadline(self, reserve: float) -> float:
        """When training must end, to leave `reserve` seconds for what follows it."""
        listener().plan(self.allowed - self.elapsed)
        return self.began + self.allowed - min(reserve, 0.3 * self.allowed)
