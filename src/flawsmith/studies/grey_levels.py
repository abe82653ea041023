"""The fitted laws of each class's grey levels, and how well the samplers follow them."""

import numpy as np

from flawsmith.data.images import ImageSet
from flawsmith.generators.conv_gan import POOL, grey_histogram
from flawsmith.imaging.laws import CUMULATIVE, LEVELS, Law, fit_laws, histogram_of
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.imaging.samplers import BURN_IN, draw_levels, metropolis_hastings
from flawsmith.report.pictures import drawing, figure_uri
from flawsmith.seeds import random_stream
from flawsmith.studies.notebook import Notebook

PICTURED_CLASSES, TRACED_STEPS = 8, 600
# The largest gap between two cumulative histograms that still counts as alike.
ALIKE = 0.05


def grey_level_study(train: ImageSet, space: PixelSpace, notebook: Notebook) -> None:
    histograms = {label: grey_histogram(items, space) for label, items in train.by_class.items() if items}
    laws = {label: fit_laws(histogram) for label, histogram in histograms.items()}
    rng = random_stream(notebook.seed, "noise")
    drawn = {label: histogram_of(draw_levels(own[0], POOL, rng) / (LEVELS - 1)) for label, own in laws.items()}
    rows = []
    for label, own in laws.items():
        errors = {law.family: f"{1000 * law.squared_error(histograms[label]):.3f}" for law in own}
        rows.append([label, *(errors[family] for family in CUMULATIVE), _in_words(own[0])])
    notebook.table("Squared error of each law, × 1000", ["Class", *CUMULATIVE, "The best"], rows)
    gap = max(np.abs(np.cumsum(drawn[label] / POOL - own / own.sum())).max() for label, own in histograms.items())
    evidence = f"the cumulative histograms differ by {gap:.3f} at most"
    notebook.claim("The sampled noise has the images' grey levels", ALIKE - gap, 0, evidence)
    shown = list(laws)[:PICTURED_CLASSES]
    with drawing(10, 0.4 + 1.7 * len(shown)) as figure:
        for (fits, trace, samples), label in zip(figure.subplots(len(shown), 3, squeeze=False), shown, strict=True):
            for axes in (fits, samples):
                axes.stairs(histograms[label] / histograms[label].sum(), fill=True, color="#ccd3da", label="real")
            for law in sorted(laws[label], key=lambda law: law.family):
                fits.plot(law.chances(), label=law.family)
            chain = metropolis_hastings(laws[label][0], rng, 1)[BURN_IN:][:TRACED_STEPS]
            trace.plot(BURN_IN + np.arange(TRACED_STEPS), chain, linewidth=0.6)
            trace.locator_params("x", nbins=4)
            samples.stairs(drawn[label] / POOL, label="sampled")
            fits.set_title(label)
            trace.set_title("a chain after its burn-in")
        samples.legend(fontsize=7)
        fits.legend(fontsize=6)
        notebook.figures["Grey levels: the fits, a Metropolis–Hastings chain, and the samples"] = figure_uri(figure)


def _in_words(law: Law) -> str:
    return f"{law.family} " + ", ".join(f"({', '.join(f'{value:.3g}' for value in term)})" for term in law.terms)
