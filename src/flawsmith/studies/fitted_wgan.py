"""The bearing-roller paper: its GAN against two at full size, its noise against others, and a detector."""

import math
from typing import Any

from flawsmith.data.images import ImageSet, pixel_space, typical_size
from flawsmith.generators.model import resolve_settings
from flawsmith.imaging.geometry import Size, within_area
from flawsmith.report.pictures import curve_points, lines_figure, strips_figure
from flawsmith.studies.detection import detector_study
from flawsmith.studies.gan_bench import Arm, GanBench, claim_lower_fid, whole_images
from flawsmith.studies.grey_levels import grey_level_study
from flawsmith.studies.notebook import Notebook

TITLE = "WGAN-GP on fitted noise, with SRCNN"
IMAGES, STEPS, SPREAD_STEPS = 1290, 22_000, 2000
SIDES = {"quick": 96, "paper": 376}  # of a square with the output's area
GAN_SHARE = 0.55  # of the time, where a detector follows
CURVE = [share / 6 for share in range(1, 7)]
OURS, BICUBIC = "fitted-wgan", "without SRCNN"
PAPERS_CHANGE = {"psnr": "+13.07%", "ssim": "+32.40%", "fid": "−37.58%"}

Found = dict[str, dict[str, Any]]


def run(data: ImageSet, test: ImageSet | None, notebook: Notebook) -> None:
    split, preset = whole_images(data, test, IMAGES, notebook.seed), notebook.preset
    half = [max(16, side // 2) for side in within_area(typical_size(split.train.items), SIDES[preset])]
    size, space = (2 * half[0], 2 * half[1]), pixel_space(split.train.items)
    grey_level_study(split.train, space, notebook)
    settings = resolve_settings(OURS, split.train, preset)
    # A pretrained critic would do the work of the losses that are to be compared, and grain that of the noise.
    shared = {"size": size, "guided": False, "grain": False, "batch": settings["batch"], "critic_steps": 1}
    small = shared | {"canvas": half}
    arms = {
        "CGAN": Arm("cgan", shared | {"canvas": size}),
        "WGAN-GP": Arm("wgan-gp", shared | {"canvas": size}),
        OURS: Arm(OURS, small, CURVE),
        **{f"{noise} noise": Arm(OURS, small | {"noise": noise}, CURVE) for noise in ("uniform", "normal")},
    }
    spreads = {f"spread × {spread:g}": Arm(OURS, small | {"spread": spread}) for spread in (0.25, 4.0)}
    bench = GanBench(notebook, split, space, size)
    steps = bench.equal_steps(arms | spreads, GAN_SHARE if data.annotated else 0.95, STEPS)
    found = bench.run(arms, steps)
    early = min(steps, SPREAD_STEPS) if math.isinf(notebook.budget.deadline) else steps
    shorter = {"spread × 1": Arm(OURS, small)} if early < steps else {}
    by_spread = {"spread × 1": found[OURS]} | bench.run(spreads | shorter, early)
    _compare_models(notebook, bench, found)
    _compare_noises(notebook, found, dict(sorted(by_spread.items())), early)
    _draw(notebook, bench, found | by_spread)
    notebook.notes.append(
        f"Each GAN took {steps:,} steps of batch {settings['batch']} (the paper: {STEPS:,} of 3) on "
        f"{len(split.train)} images, from one seed. fitted-wgan worked at {_in_pixels((half[0], half[1]))}, and the "
        f"others at {_in_pixels(size)}."
    )
    detector_study(data, test, OURS, notebook)


def _compare_models(notebook: Notebook, bench: GanBench, found: Found) -> None:
    last = {name: found[name]["scores"][-1] for name in ("CGAN", "WGAN-GP", OURS)} | {BICUBIC: found[OURS]["bicubic"]}
    ours, theirs = last[OURS], last["WGAN-GP"]
    rows = [_row(name, scores) for name, scores in (last | {"Real training images": bench.floor}).items()]
    rows += [
        ["Change from WGAN-GP", *(f"{(ours[key] - theirs[key]) / abs(theirs[key]):+.1%}" for key in PAPERS_CHANGE), ""],
        ["The same in the paper", *PAPERS_CHANGE.values(), ""],
    ]
    caption = f"{bench.caption} PSNR and SSIM are to the nearest held-out image of the class, and favour blur."
    notebook.table("Against two GANs at full size", ["Arm", "PSNR", "SSIM", "FID", "KID"], rows, caption)
    for rival in ("WGAN-GP", "CGAN"):
        claim_lower_fid(notebook, f"It has a lower FID than {rival}", ours["fid"], last[rival]["fid"], rival)
    for key, noise in (("psnr", 0.5), ("ssim", 0.02)):
        evidence = f"{ours[key]:.3g}, against {theirs[key]:.3g}"
        notebook.claim(f"It has a higher {key.upper()} than WGAN-GP", ours[key] - theirs[key], noise, evidence)
    claim_lower_fid(notebook, "SRCNN improves the images", ours["fid"], last[BICUBIC]["fid"], "bicubic doubling")


def _compare_noises(notebook: Notebook, found: Found, by_spread: Found, steps: int) -> None:
    laws = {"fitted noise": found[OURS]} | {name: own for name, own in found.items() if name.endswith("noise")}
    rows = [_row(name, own["scores"][-1]) for name, own in (laws | by_spread).items()]
    caption = f"The spread is that of the fitted noise about its mean, and those rows are after {steps:,} steps."
    notebook.table("Other noise", ["Noise", "PSNR", "SSIM", "FID", "KID"], rows, caption)
    curves = {name: [(own["step"], own["fid"]) for own in arm["scores"]] for name, arm in laws.items()}
    notebook.figures["FID during training, by the law of the noise"] = lines_figure({"FID": curves})
    mean = {name: sum(fid for _, fid in points) / len(points) for name, points in curves.items()}
    for rival in list(mean)[1:]:
        claim_lower_fid(
            notebook, f"Over the training, fitted noise beats {rival}", mean["fitted noise"], mean[rival], rival
        )
    narrow, _, wide = (own["scores"][-1]["fid"] for own in by_spread.values())
    claim_lower_fid(notebook, "Less spread is better", narrow, wide, "sixteen times the spread")


def _draw(notebook: Notebook, bench: GanBench, found: Found) -> None:
    pictures = {name: own["scores"][-1]["picture"] for name, own in found.items()}
    losses = {name: curve_points(found[name]["curves"]["picture"]) for name in ("CGAN", "WGAN-GP", OURS)}
    notebook.figures |= {
        "Samples, with the classes in turn": strips_figure(
            {"Real": bench.floor["picture"], BICUBIC: found[OURS]["bicubic"]["picture"]} | pictures
        ),
        "Losses": lines_figure(losses | {"SRCNN": curve_points(found[OURS]["curves"]["srcnn"])}),
    }


def _row(name: str, scores: dict[str, Any]) -> list[str]:
    return [name, *"{psnr:.2f} {ssim:.3f} {fid:.1f} {kid:.3f}".format(**scores).split()]


def _in_pixels(size: Size) -> str:
    return f"{size[1]}×{size[0]} pixels"
