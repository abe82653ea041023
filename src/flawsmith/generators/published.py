"""The presets of the published GANs and their baselines. Reading them imports no network.

Beside the fields of `Design` and `Schedule`, `ConvGan` takes these:

- `side`: the canvas has at most the area of this square. `epochs` stands for the steps that they take.
- `noise`: `normal`, `uniform`, or `fitted` to each class's grey levels, with their `spread` scaled.
- `srcnn`: the GAN works at half the size where images exceed its canvas, or with `halves` always.
- `windows` and `smoothing`: ACGAN's range of crop sizes, and its clean-up filter.
"""

from typing import Any

Presets = dict[str, dict[str, Any]]

PAPER = {"widths": [512, 256, 128, 64], "batch": 64}
QUICK = {
    "widths": [128, 96, 64, 32],
    "critic_widths": [16, 32, 64, 64],
    "batch": 12,
    "steps": 12_000,
    "rate": 1e-3,
    "critic_rate": 1e-3,
    "betas": [0.0, 0.99],
    "critic_steps": 1,
    "penalty_every": 4,
    "average": 0.97,
    "augments": True,
    "variety": 5.0,
    "grain": True,
    "guided": True,
}


def _presets(method: dict[str, Any], paper: dict[str, Any], quick: dict[str, Any] | None = None) -> Presets:
    """What makes the `method` is in both presets."""
    return {"quick": QUICK | method | (quick or {}), "paper": PAPER | method | paper}


def _rates(generator: float, critic: float | None = None) -> dict[str, float]:
    return {"rate": generator, "critic_rate": critic or generator}


FITTED_WGAN = _presets(
    {"loss": "wasserstein", "penalty": 1.0, "optimiser": "rmsprop", "noise": "fitted", "latent": 0, "srcnn": True},
    {"side": (240 * 148) ** 0.5, "halves": True, "batch": 3, "steps": 22_000, **_rates(1e-4)},
)
CBAM_DCGAN = _presets(
    {"residual": True, "attention": True, "loss": "wasserstein", "penalty": 10.0, "noise": "uniform"},
    {"widths": [256, 128, 64], "dropout": [0.3, 0, 0.3], "batch": 8, "epochs": 2500, **_rates(1e-3, 1e-4)},
    {"widths": [64, 32, 16], "critic_widths": [16, 16, 32], "dropout": [0.1, 0, 0.1]},
)
ACGAN = _presets(
    {"conditioning": "auxiliary", "dropout": [0.5, 0.5], "smoothing": "bilateral"},
    {"side": 128, "latent": 200, "widths": [512, 256, 128, 64, 32], "steps": 10_000, **_rates(1e-4)}
    | {"windows": [0.75, 0.75], "smallest_crop": 0.75},
    {"windows": [0.75, 1.0], "latent": 32},
)
# The yardstick for all the others, so it has no aids.
DCGAN: Presets = {
    "quick": {"widths": [256, 128, 64, 32], "batch": 32},
    "paper": PAPER | {"batch": 128, "steps": 20_000},
}
WGAN = _presets(
    {"loss": "wasserstein", "clip": 0.01, "optimiser": "rmsprop"}, {"critic_steps": 5, "steps": 20_000, **_rates(5e-5)}
)
WGAN_GP = _presets(
    {"loss": "wasserstein", "penalty": 10.0}, {"critic_steps": 5, "betas": [0.0, 0.9], "steps": 20_000, **_rates(1e-4)}
)
CGAN = _presets({"conditioning": "planes"}, {"steps": 20_000})
SAGAN = _presets(
    {"loss": "hinge", "self_attention": True, "norm": "spectral"},
    {"betas": [0.0, 0.9], "steps": 20_000, **_rates(1e-4, 4e-4)},
)
BEGAN = _presets(
    {"loss": "equilibrium", "autoencoder": True, "conditioning": "auxiliary", "norm": "layer", "srcnn": True},
    {"latent": 64, "noise": "uniform", "halves": True, "batch": 16, "steps": 20_000, **_rates(1e-4)},
)
