"""Other lighting for the same scene."""

import numpy as np


def relight(unit: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    """A random exposure and contrast, and a lamp that is a little off centre."""
    exposure, contrast = np.exp(strength * rng.uniform(-0.25, 0.25, 2)).tolist()
    down, across = (
        np.linspace(-1, 1, side, dtype="f4") * strength * rng.uniform(-0.08, 0.08) for side in unit.shape[:2]
    )
    mean = float(unit.mean())
    lit = unit * contrast
    lit += mean * (1 - contrast)
    lit *= exposure * (1 + down[:, None, None] + across[:, None])
    return lit
