"""Independent random streams from one seed."""

import hashlib

import numpy as np


def derive_seed(*parts: object) -> int:
    """A seed that depends on every part, and is the same in every process."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=7).digest())


def random_stream(*parts: object) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*parts))
