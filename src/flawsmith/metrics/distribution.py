"""Distances between two sets of feature vectors, each a (count, dimensions) array."""

import numpy as np


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return ((first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T).clip(min=0)


def frechet_distance(real: np.ndarray, fake: np.ndarray) -> float:
    """FID (Heusel et al.). The trace of the root of the covariances' product comes from one small SVD."""
    first, second = (np.asarray(np.linalg.qr((x - x.mean(0)) / np.sqrt(len(x) - 1), mode="r")) for x in (real, fake))
    shared = np.linalg.svd(first @ second.T, compute_uv=False).sum()
    return float(((real.mean(0) - fake.mean(0)) ** 2).sum() + (first**2).sum() + (second**2).sum() - 2 * shared)


def kernel_distance(real: np.ndarray, fake: np.ndarray) -> float:
    """KID (Bińkowski et al.): the unbiased squared MMD under a cubic kernel, over all pairs."""

    def kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first @ second.T / first.shape[1] + 1) ** 3

    within = sum(_mean_off_diagonal(kernel(x, x)) for x in (real, fake))
    return float(within - 2 * kernel(real, fake).mean())


def density_and_coverage(real: np.ndarray, fake: np.ndarray, neighbours: int = 5) -> tuple[float, float]:
    """Naeem et al.: how many real neighbourhoods hold each fake, and how many hold any."""
    neighbours = min(neighbours, len(real) - 1)
    radii = np.partition(squared_distances(real, real), neighbours, axis=1)[:, neighbours]
    inside = squared_distances(real, fake) < radii[:, None]
    return float(inside.sum() / (neighbours * len(fake))), float(inside.any(1).mean())


def spread(features: np.ndarray) -> float:
    """The mean distance between two different rows."""
    return _mean_off_diagonal(np.sqrt(squared_distances(features, features)))


def _mean_off_diagonal(square: np.ndarray) -> float:
    return float((square.sum() - np.trace(square)) / (len(square) * (len(square) - 1)))
