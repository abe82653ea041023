"""The tyre paper: an ablation of its three changes to DCGAN, and a comparison with three other GANs."""

from typing import Any

import numpy as np

from flawsmith.data.crops import defect_crops
from flawsmith.data.images import ImageSet
from flawsmith.generators import published
from flawsmith.generators.model import resolve_settings
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.report.pictures import lines_figure, strips_figure
from flawsmith.studies.gan_bench import Arm, GanBench, claim_lower_fid, train_and_held, whole_images
from flawsmith.studies.notebook import Notebook

TITLE = "DCGAN with residual attention blocks"
IMAGES, SIZE, TRAINING_SHARE = 500, [64, 64], 0.95
# Every 100 epochs from 1,800 to 2,500, and every 200 before that for the pictures.
LATE, EARLY = [epoch / 2500 for epoch in range(1800, 2501, 100)], [epoch / 2500 for epoch in range(200, 1800, 200)]
OURS = "All three: cbam-dcgan"
PLAIN = {"residual": False, "attention": False, "loss": "logistic", "penalty": 0.0}
ABLATION: dict[str, dict[str, Any]] = {
    "DCGAN": PLAIN,
    "+ residual": PLAIN | {"residual": True},
    "+ CBAM": PLAIN | {"attention": True},
    "+ Wasserstein": {"residual": False, "attention": False},
    OURS: {},
}
RIVALS = {"WGAN": "wgan", "CGAN": "cgan", "SAGAN": "sagan"}
PUBLISHED = {"DCGAN": "168.56 / 125.77", OURS: "116.28 / 84.94"}


def run(data: ImageSet, test: ImageSet | None, notebook: Notebook) -> None:
    if data.annotated:
        parts = train_and_held(data, test, notebook.seed)
        data, test = (defect_crops(side.at_most(IMAGES // len(data.defects))) for side in (parts.train, parts.held))
    split = whole_images(data, test, IMAGES, notebook.seed)
    # A pretrained critic would do the work of the losses that are to be compared.
    fixed = {"canvas": SIZE, "guided": False}
    settings = resolve_settings("cbam-dcgan", split.train, notebook.preset, fixed)
    shape = published.CBAM_DCGAN[notebook.preset].keys() & {"widths", "critic_widths", "dropout", "batch", "noise"}
    shared = fixed | {key: settings[key] for key in shape}
    arms = {name: Arm("cbam-dcgan", fixed | own, EARLY * (name == OURS) + LATE) for name, own in ABLATION.items()}
    arms |= {name: Arm(method, shared, LATE) for name, method in RIVALS.items()}
    bench = GanBench(notebook, split, PixelSpace(**settings["space"]), (SIZE[0], SIZE[1]))
    steps = bench.equal_steps(arms, TRAINING_SHARE, settings["steps"])
    found = {name: own["scores"] for name, own in bench.run(arms, steps).items()}
    late = {name: [own for own in scores if own["step"] >= round(LATE[0] * steps)] for name, scores in found.items()}
    _tabulate(notebook, bench, late)
    notebook.figures |= {
        "FID in the last part of the training": lines_figure(
            {"FID": {name: [(own["step"], own["fid"]) for own in scores] for name, scores in late.items()}}
        ),
        "Samples, with the classes in turn": strips_figure(
            {"Real": bench.floor["picture"]} | {name: scores[-1]["picture"] for name, scores in late.items()}
        ),
        "cbam-dcgan as training goes on": strips_figure(
            {f"step {own['step']}": own["picture"] for own in found[OURS][: len(EARLY)] + late[OURS][1::2]}
        ),
    }
    notebook.notes.append(
        f"Each arm took {steps:,} steps of batch {settings['batch']} on {len(split.train)} images, which is "
        f"{steps * settings['batch'] / len(split.train):.0f} epochs (the paper: 2,500), from one seed."
    )


def _tabulate(notebook: Notebook, bench: GanBench, late: dict[str, list[dict[str, Any]]]) -> None:
    mean = {name: float(np.mean([own["fid"] for own in scores])) for name, scores in late.items()}
    rows = [
        [
            name,
            f"{mean[name]:.1f}",
            f"{min(own['fid'] for own in scores):.1f}",
            f"{np.mean([own['kid'] for own in scores]):.3f}",
            PUBLISHED.get(name, ""),
        ]
        for name, scores in late.items()
    ]
    rows.append(["Real training images", f"{bench.floor['fid']:.1f}", "", f"{bench.floor['kid']:.3f}", ""])
    header = ["Arm", "Mean FID", "Least FID", "Mean KID", "Paper, mean / least FID"]
    notebook.table("Ablation and comparison, over the last 28% of the training", header, rows, bench.caption)
    for text, name in (
        ("Residual blocks improve DCGAN", "+ residual"),
        ("CBAM improves DCGAN", "+ CBAM"),
        ("The Wasserstein loss improves DCGAN", "+ Wasserstein"),
        ("All three together improve DCGAN", OURS),
    ):
        claim_lower_fid(notebook, text, mean[name], mean["DCGAN"], "DCGAN")
    single = min(("+ residual", "+ CBAM", "+ Wasserstein"), key=mean.__getitem__)
    claim_lower_fid(notebook, "All three beat each alone", mean[OURS], mean[single], single)
    for name in RIVALS:
        claim_lower_fid(notebook, f"It beats {name}", mean[OURS], mean[name], name)
