"""Lets long work say how far it is, without knowing who listens."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    """Ignores all progress. Subclass it and pass it to `listening` to show some."""

    def plan(self, seconds: float) -> None:
        """The whole job may take this long."""

    def update(self, stage: str, fraction: float) -> None:
        """`stage` is this far, from 0 to 1."""

    def note(self, text: str) -> None:
        """Something the user should know before the job ends."""


_SILENT = Listener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_SILENT)


def listener() -> Listener:
    return _listener.get()


@contextmanager
def listening(to: Listener) -> Iterator[None]:
    token = _listener.set(to)
    try:
        yield
    finally:
        _listener.reset(token)
