"""How many cores there are, and threads for work that releases the interpreter lock: decoding, encoding, OpenCV."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib

In = TypeVar("In")
Out = TypeVar("Out")

# Each thread or process may hold several full-size images, so more of them would cost too much memory.
MOST_WORKERS = 8


@cache
def cores() -> int:
    """Within the container's quota, and within OMP_NUM_THREADS."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(joblib.cpu_count(), int(asked)) if asked.isdigit() and int(asked) else joblib.cpu_count()


def thread_map(function: Callable[[In], Out], values: Iterable[In]) -> Iterator[Out]:
    """Like `map`, in order, with only a few results in memory at a time."""
    threads = min(MOST_WORKERS, cores())
    pending: deque[Future[Out]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for value in values:
            pending.append(pool.submit(function, value))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
