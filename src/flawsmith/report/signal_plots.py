"""Plots of real and synthetic vibration."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from flawsmith.data.signals import SignalSet, single_windows
from flawsmith.metrics.lenses import SignalLens
from flawsmith.metrics.quality import Neighbour, Quality
from flawsmith.report.pictures import COLOURS, drawing, figure_uri
from flawsmith.vibration.spectra import at_most_bins, envelope, spectrum, standardised

SHOWN_CLASSES, MAPPED_WINDOWS = 10, 360


def class_plots(quality: Quality) -> dict[str, str]:
    """For each class: a sample above its nearest real window, and the mean spectra and envelope spectra of both."""
    by_class: dict[str, list[Neighbour]] = {}
    for found in quality.neighbours:
        by_class.setdefault(found.sample.label, []).append(found)
    return {label: _class_plot(own) for label, own in list(by_class.items())[:SHOWN_CLASSES]}


def before_and_after(real: SignalSet, added: SignalSet) -> str:
    """t-SNE of the windows, thinned by one factor so that the imbalance shows."""
    sides = [single_windows(own).items for own in (real, added)]
    step = 1 + sum(map(len, sides)) // MAPPED_WINDOWS
    rare = {label for label, amount in real.amounts.items() if amount <= 10}
    known = [item for place, item in enumerate(sides[0]) if item.label in rare or not place % step]
    items = [*known, *sides[1][::step]]
    points, labels = tsne(SignalLens(real.having(known)).features(items)), np.array([item.label for item in items])
    made = np.arange(len(items)) >= len(known)
    with drawing(10, 3.8) as figure:
        before, after = figure.subplots(1, 2, sharex=True, sharey=True)
        scatter(before, points[~made], labels[~made], real.classes, "Before: real windows")
        scatter(
            after,
            points[made],
            labels[made],
            real.classes,
            "After: with synthetic ones (crosses)",
            marker="x",
            linewidths=0.6,
        )
        scatter(
            after, points[~made], labels[~made], real.classes, after.get_title(), edgecolors="black", linewidths=0.4
        )
        before.legend(before.collections, real.classes, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
        return figure_uri(figure)


def tsne(features: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE  # slow to import

    perplexity = min(25, max(1, len(features) // 4))
    return TSNE(perplexity=perplexity, max_iter=400, random_state=0, init="random").fit_transform(features)


def scatter(
    axes: Any, points: np.ndarray, labels: np.ndarray, classes: Sequence[str], title: str, **style: Any
) -> None:
    for number, label in enumerate(classes):
        axes.scatter(*points[labels == label].T, s=14, color=COLOURS[number % len(COLOURS)], **style)
    axes.set(title=title, xticks=[], yticks=[])


def _class_plot(neighbours: list[Neighbour]) -> str:
    sides: Mapping[str, list[Any]] = {"real": [n.real for n in neighbours], "synthetic": [n.sample for n in neighbours]}
    first = sides["real"][0]
    rate, unit = first.rate or 1, "Hz" if first.rate else "cycles per sample"
    with drawing(10, 2.2) as figure:
        waves, spectra, beats = figure.subplots(1, 3)
        lift = 0.8 * (np.ptp(first.samples()[:, 0]) + np.ptp(sides["synthetic"][0].samples()[:, 0]))
        for number, (name, items) in enumerate(sides.items()):
            windows = np.stack([item.samples()[:, :1] for item in items])
            waves.plot(np.arange(first.window) / rate, windows[0] + number * lift, linewidth=0.5)
            windows = standardised(windows)
            levels = at_most_bins(np.abs(spectrum(windows))).mean(0)
            spectra.semilogy(np.linspace(0, rate / 2, len(levels) + 1)[1:], levels, linewidth=0.7, label=name)
            shown = int(max(16, 16 * first.window / first.revolution if first.revolution else first.window / 32))
            levels = np.abs(spectrum(envelope(windows))).mean(0)[:shown]
            beats.plot(np.arange(1, len(levels) + 1) * rate / first.window, levels, linewidth=0.9)
        waves.set(xlabel="waveform, " + ("s" if first.rate else "samples"), yticks=[])
        spectra.set(xlabel=f"spectrum, {unit}", yticks=[])
        spectra.minorticks_off()
        beats.set(xlabel=f"envelope spectrum, {unit}", yticks=[])
        spectra.legend(fontsize=8)
        return figure_uri(figure)
