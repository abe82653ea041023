"""Two ways to draw grey levels from a fitted law."""

from collections.abc import Callable

import numpy as np

from flawsmith.imaging.laws import EDGES, LEVELS, Law

STEPS, BURN_IN, CHAINS = 19_000, 10_000, 128
# The inverse of the radius's distribution, for the laws that have one in closed form (eqs. 13, 15, 30).
RADII: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "normal": lambda u: np.sqrt(-2 * np.log1p(-u)),
    "Cauchy": lambda u: np.sqrt(2 * u - u**2) / (1 - u),
}
# With less of a law than this in the pixel range, rejecting the rest would take too long.
FEWEST_INSIDE = 0.02


def draw_levels(law: Law, count: int, rng: np.random.Generator) -> np.ndarray:
    if law.family in RADII and len(levels := box_muller(law, 4 * count, rng)) >= FEWEST_INSIDE * 4 * count:
        return np.resize(levels, count)
    return rng.choice(metropolis_hastings(law, rng)[BURN_IN:].ravel(), count)


def box_muller(law: Law, tries: int, rng: np.random.Generator) -> np.ndarray:
    """Eqs. 12 to 17: a radius and a uniform angle give two values. Those outside the pixel range are dropped."""
    (location, scale), (first, second) = law.terms[0], rng.random((2, tries // 2))
    angle = 2 * np.pi * second
    values = (location + scale * RADII[law.family](first) * np.stack([np.cos(angle), np.sin(angle)])).ravel()
    return values[(values > EDGES[0]) & (values < EDGES[-1])]


def metropolis_hastings(law: Law, rng: np.random.Generator, chains: int = CHAINS) -> np.ndarray:
    """Eqs. 18 and 19 with a uniform proposal, as (steps, chains) of grey levels. The first `BURN_IN` do not count."""
    states = rng.integers(LEVELS, size=(STEPS, chains), dtype=np.uint8)
    chances = law.chances().astype(np.float32)
    # A proposal is refused when u > p(proposal) / p(state), so when the state's chance is above this bar.
    bars = chances[states] / (1 - rng.random(states.shape, np.float32))
    for before, proposed, bar in zip(states, states[1:], bars[1:], strict=False):
        np.copyto(proposed, before, where=chances[before] > bar)
    return states
