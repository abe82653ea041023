"""`score`: how good a synthetic set looks, without training anything."""

from dataclasses import replace
from typing import Any

from flawsmith.api.loading import Source, bounded, load
from flawsmith.data.checks import only_synthetic, unreadable
from flawsmith.data.windowing import cut_like, default_window, windowed
from flawsmith.errors import InputError, refuse
from flawsmith.metrics.quality import assess


def score(real: Source, synthetic: Source, *, features: str = "dinov2-small") -> dict[str, Any]:
    """Fidelity, diversity and copying. Where `synthetic` mixes real and synth_* files, only the latter count."""
    originals, samples = load(real).real(), load(synthetic)
    if not originals.items:
        raise InputError(only_synthetic(originals))
    if originals.kind != samples.kind:
        raise InputError(f"{samples.where}: holds {samples.kind}, but the real data {originals.kind}. Give one kind.")
    samples = samples.having([item for item in samples.items if item.synthetic] or samples.items)
    originals, samples = bounded(originals), bounded(samples)
    if originals.kind == "signals":
        rate = originals.items[0].rate
        shortest = min(replace(item, rate=rate).length for item in samples.items)
        window = min(default_window(originals), shortest)
        originals = windowed(originals, window, rate)
        samples = cut_like(samples, originals)
    refuse(unreadable([*originals.items, *samples.items]))
    return assess(originals, samples, features).scores
