"""Threads for work that releases the interpreter lock: decoding, encoding and OpenCV."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

# Each thread may hold several full-size images, so more of them would cost too much memory.
MAX_THREADS = 8


def thread_map(function: Callable[[In], Out], values: Iterable[In]) -> Iterator[Out]:
    """Like `map`, in order, with only a few results in memory at a time."""
    threads = min(MAX_THREADS, os.cpu_count() or 1)
    pending: deque[Future[Out]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for value in values:
            pending.append(pool.submit(function, value))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
