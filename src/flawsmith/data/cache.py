"""The bounded working set of decoded arrays."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

import numpy as np


class CacheKey:
    """Stands for one content, by its identity alone."""


class ArrayCache:
    """Keeps the most recently used arrays, read-only, up to a number of bytes. The latest always stays."""

    def __init__(self, max_bytes: int) -> None:
        self._free = max_bytes
        self._arrays: OrderedDict[Hashable, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], np.ndarray]) -> np.ndarray:
        with self._lock:
            if key in self._arrays:
                self._arrays.move_to_end(key)
                return self._arrays[key]
        array = make()
        array.flags.writeable = False
        with self._lock:
            if key not in self._arrays:
                self._arrays[key] = array
                self._free -= array.nbytes
            while self._free < 0 and len(self._arrays) > 1:
                self._free += self._arrays.popitem(last=False)[1].nbytes
        return array


FULL_SIZE = ArrayCache(300 * 2**20)
PREVIEWS = ArrayCache(600 * 2**20)  # a whole working set in colour, and its samples
PARSED_FILES = ArrayCache(300 * 2**20)
WORKING_SIZE = ArrayCache(500 * 2**20)
