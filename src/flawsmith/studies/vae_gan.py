"""The VAE-GAN paper: six arms at four ratios, under its own split and under one by recording."""

import itertools
import json
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from flawsmith.data.signals import SignalSet, single_windows
from flawsmith.data.splits import Split, cross_validation, hold_out
from flawsmith.errors import InputError
from flawsmith.generators.model import fit_model
from flawsmith.judges.diagnoser import Diagnoser
from flawsmith.metrics.evidence import class_mean
from flawsmith.metrics.quality import assess
from flawsmith.report.pictures import confusion_figure, drawing, figure_uri
from flawsmith.report.signal_plots import before_and_after, class_plots, scatter, tsne
from flawsmith.seeds import derive_seed, random_stream
from flawsmith.studies.notebook import Notebook
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device, seeded

TITLE = "VAE-GAN with a focal-loss CNN"
WINDOW, HELD_OUT, MOST_HEALTHY = 2000, 0.25, 2400
NOISE = 0.02  # in mean F1, for arms trained from one seed
RATIOS, PICTURED_RATIO = (2, 5, 10, 40), 10
PAPERS_SPLIT, OUR_SPLIT = "windows at random, as in the paper", "whole recordings held out"
# The method that balances the classes, and the focal loss's gamma.
ARMS = {
    "CNN alone": (None, 0.0),
    "SMOTE": ("smote", 0.0),
    "VAE": ("vae", 0.0),
    "GAN": ("gan", 0.0),
    "VAE-GAN": ("vae-gan", 0.0),
    "VAE-GAN, focal loss": ("vae-gan", 2.0),
}
PUBLISHED = {
    ("CNN alone", 40): "0.51 / 0.44",
    ("SMOTE", 40): "0.69 / 0.67",
    ("GAN", 40): "0.73 / 0.72",
    ("VAE-GAN", 40): "0.83 / 0.82",
    ("VAE-GAN, focal loss", 40): "0.86 / 0.84",
    ("GAN", 2): "0.92 / 0.94",
    ("VAE-GAN", 2): "0.96 / 0.96",
    ("VAE-GAN, focal loss", 2): "0.98 / 0.98",
}
# Of the whole time: the first fit of each kind sets the steps for all 24 generators and 48 classifiers.
GENERATOR_SHARE, CLASSIFIER_SHARE = 1 / 36, 1 / 190

Results = dict[tuple[str, int], dict[str, Any]]  # by arm and ratio


def run(data: SignalSet, test: SignalSet | None, notebook: Notebook) -> None:
    if data.good is None:
        raise InputError(f"{data.where}: the study needs a healthy class. Name it with --good.")
    windows = single_windows(data)
    apart = windows.having(replace(item, group=f"{item.name} {item.bounds}") for item in windows.items)
    splits = {PAPERS_SPLIT: hold_out(apart, HELD_OUT, notebook.seed)}
    whole = Split(data, test) if test else cross_validation(data, round(1 / HELD_OUT), notebook.seed)[0]
    splits[OUR_SPLIT] = Split(single_windows(whole.train), whole.held)
    bench, found = _Bench(notebook, _imbalanced(splits[PAPERS_SPLIT].train, RATIOS[0], notebook.seed)), {}
    for name, split in splits.items():
        cases = [(arm, ratio) for ratio in RATIOS for arm in ARMS]
        runs = {f"{name}/{ratio}/{arm}": partial(bench.score, name, split, ratio, arm) for arm, ratio in cases}
        found[name] = dict(zip(cases, notebook.arms(runs).values(), strict=True))
        _tabulate(notebook, name, found[name])
        _weigh_claims(notebook, name, found[name])
    _draw(notebook, found[PAPERS_SPLIT], data.classes)
    last = found[OUR_SPLIT]["VAE-GAN", RATIOS[-1]]
    notebook.notes.append(
        f"Windows have {data.items[0].window} samples. Each generator took {last['generator_steps']} steps and each "
        f"classifier {last['classifier_steps']}, from one seed, so differences of a few hundredths are noise."
    )


class _Bench:
    """Trains the arms. All get the steps that the first of their kind had time for."""

    def __init__(self, notebook: Notebook, first: SignalSet) -> None:
        self.notebook = notebook
        self.schedule = notebook.once("steps", partial(self._time_one_of_each, first))
        self.made: tuple[tuple, list] = (), []

    def score(self, split_name: str, split: Split, ratio: int, arm: str) -> dict[str, Any]:
        (method, gamma), seed = ARMS[arm], self.notebook.seed
        train, schedule = _imbalanced(split.train, ratio, seed), self.schedule
        added = self._samples(split_name, train, ratio, method, schedule["generator"]) if method else []
        budget = Budget(steps=schedule["classifier"], stage=f"{split_name}/1:{ratio}/{arm}")
        judge = self._classifier(train.having([*train.items, *added]), gamma, budget)
        evidence = judge.examine(split.held)
        everyone = np.ones((1, len(evidence.items)))
        result = {
            "recall": float(class_mean(evidence.recall(everyone, 0))[0]),
            "f1": float(class_mean(evidence.f1(everyone, 0))[0]),
            "confusion": evidence.confusion().tolist(),
            "generator_steps": schedule["generator"],
            "classifier_steps": schedule["classifier"],
        }
        if (split_name, ratio) == (PAPERS_SPLIT, PICTURED_RATIO):
            shown = split.held.at_most(25)
            result["map"] = {
                "points": tsne(judge.learned_features(shown)).tolist(),
                "labels": [i.label for i in shown.items],
            }
            if arm == "VAE-GAN":
                quality = assess(train, train.having(added).at_most(20), "")
                likeness = {label: own["similarity"] for label, own in quality.scores["classes"].items()}
                plots = {
                    f"{label}: VAE-GAN at 1:{ratio}, similarity {likeness[label]:.2f}": uri
                    for label, uri in class_plots(quality).items()
                }
                result["figures"] = plots | {f"t-SNE at 1:{ratio}": before_and_after(train, train.having(added))}
        return result

    def _samples(self, split_name: str, train: SignalSet, ratio: int, method: str, steps: int) -> list:
        if self.made[0] != (key := (split_name, ratio, method)):
            budget = Budget(steps=steps, stage=f"{split_name}/1:{ratio}/{method}")
            model = fit_model(method, train, budget, self.notebook.seed, self.notebook.preset)
            counts = {label: train.counts[str(train.good)] - train.counts[label] for label in train.defects}
            self.made = key, list(itertools.chain.from_iterable(model.rounds(counts, self.notebook.seed)))
        return self.made[1]

    def _classifier(self, train: SignalSet, gamma: float, budget: Budget) -> Diagnoser:
        published = {"batch": 100, "decays": False} if self.notebook.preset == "paper" else {}
        settings = json.loads(json.dumps(Diagnoser.resolve(train))) | {"gamma": gamma, "balanced": False} | published
        with seeded(derive_seed(self.notebook.seed, "judge"), best_device()):
            (judge := Diagnoser(settings)).fit(train, budget)
        return judge

    def _time_one_of_each(self, train: SignalSet) -> dict[str, int]:
        whole = self.notebook.budget
        if self.notebook.preset == "paper":
            return {"generator": 500, "classifier": Diagnoser.full_steps}
        fit_model("vae-gan", train, Budget(steps=2), 0)  # the first steps of a process are slow
        generator = fit_model(
            "vae-gan", train, replace(whole.part("timing", GENERATOR_SHARE), checkpoints=None), 0
        ).steps
        self._classifier(
            train, 0.0, part := replace(whole.part("timing the classifier", CLASSIFIER_SHARE), checkpoints=None)
        )
        return {"generator": generator["spectra"], "classifier": part.ledger[part.stage][-1]}


def _imbalanced(train: SignalSet, ratio: int, seed: int) -> SignalSet:
    healthy = train.by_class[str(train.good)][:MOST_HEALTHY]
    faults = [
        items[index]
        for label in train.defects
        for items in [train.by_class[label]]
        for index in random_stream(seed, label).permutation(len(items))[: max(2, len(healthy) // ratio)]
    ]
    return train.having([*healthy, *faults])


def _tabulate(notebook: Notebook, split_name: str, results: Results) -> None:
    rows = [
        [
            arm,
            *("{recall:.2f} / {f1:.2f}".format(**results[arm, ratio]) for ratio in RATIOS),
            *(PUBLISHED.get((arm, ratio), "") for ratio in (2, 40)),
        ]
        for arm in ARMS
    ]
    header = ["Arm", *(f"1:{ratio}" for ratio in RATIOS), "Paper, 1:2", "Paper, 1:40"]
    notebook.table(f"Recall / F1, {split_name}", header, rows, "The ratio is of each fault to the healthy class.")


def _weigh_claims(notebook: Notebook, split_name: str, results: Results) -> None:
    mean = {arm: float(np.mean([results[arm, ratio]["f1"] for ratio in RATIOS])) for arm in ARMS}
    rival = max(("SMOTE", "VAE", "GAN"), key=mean.__getitem__)
    for text, ours, theirs in (
        ("VAE-GAN samples improve on the CNN alone", "VAE-GAN", "CNN alone"),
        ("VAE-GAN beats SMOTE, VAE and GAN", "VAE-GAN", rival),
        ("The focal loss adds to that", "VAE-GAN, focal loss", "VAE-GAN"),
    ):
        evidence = f"mean F1 {mean[ours]:.3f}, against {mean[theirs]:.3f} for {theirs}"
        notebook.claim(f"{text} ({split_name})", mean[ours] - mean[theirs], NOISE, evidence)


def _draw(notebook: Notebook, results: Results, classes: tuple[str, ...]) -> None:
    notebook.figures |= results["VAE-GAN", PICTURED_RATIO]["figures"]
    pictured = itertools.product((RATIOS[0], RATIOS[-1]), ("CNN alone", "VAE-GAN, focal loss"))
    matrices = {f"{arm}, 1:{ratio}": results[arm, ratio]["confusion"] for ratio, arm in pictured}
    notebook.figures["Confusion matrices"] = confusion_figure(matrices, classes)
    with drawing(10, 5.6) as figure:
        for axes, arm in zip(figure.subplots(2, 3).flat, ARMS, strict=True):
            own = results[arm, PICTURED_RATIO]["map"]
            scatter(axes, np.array(own["points"]), np.array(own["labels"]), classes, arm)
        axes.legend(axes.collections, classes, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
        notebook.figures[f"Each classifier's features of held-out windows at 1:{PICTURED_RATIO}"] = figure_uri(figure)
