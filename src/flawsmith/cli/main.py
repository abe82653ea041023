"""The commands. Each passes its options to the verb of the same name, and shows what comes back."""

import io
import json
import os
import sys
import time as clock
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import flawsmith
from flawsmith import team
from flawsmith.cli import show
from flawsmith.cli.options import Data, Good, Json, JudgeName, Out, PerClass, Preset, Seed, Test, Time, Weights, Window
from flawsmith.errors import InputError, TrainingError

STARTED = clock.monotonic()
BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@contextmanager
def working(weights: Path | None = None) -> Iterator[None]:
    """Shows progress, and turns the failures that a user can mend into one message and an exit status."""
    from flawsmith.api.timing import counting_from
    from flawsmith.cli.progress import shown_progress

    if weights:
        os.environ["FLAWSMITH_WEIGHTS"] = str(weights)
    try:
        with counting_from(STARTED), team.joined():
            leads = team.leads()
            with shown_progress() if leads else nullcontext():
                yield
    except (InputError, TrainingError, OSError) as error:
        typer.echo(f"Error: {show.plain(error)}", err=True)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None
    except KeyboardInterrupt:
        typer.echo("Stopped. Nothing was written; the same command goes on from its last checkpoint.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    if not leads:
        raise typer.Exit


def print_json(content: Any) -> None:
    typer.echo(json.dumps(content, indent=2))


def print_version(asked: bool) -> None:
    if asked:
        typer.echo(flawsmith.__version__)
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, Option("--version", help="Print the version.", callback=print_version)] = False,
) -> None:
    """Learn defects from a few examples, write a larger labelled data set, and measure whether it helps.

    Start with: flawsmith augment DATA -o OUT
    """


@app.command()
def augment(
    data: Data,
    out: Out,
    test: Test = None,
    method: Annotated[str, Option(metavar="auto|NAME", help="`flawsmith methods` lists the names.")] = "auto",
    time: Time = "5m",
    per_class: PerClass = None,
    seed: Seed = 0,
    preset: Preset = "quick",
    good: Good = None,
    judge: JudgeName = None,
    window: Window = None,
    judge_command: Annotated[
        str | None, Option(metavar="COMMAND", help="Your trainer, to choose with. It gets two folders, prints a score.")
    ] = None,
    val: Annotated[float | None, Option(metavar="FRACTION", help="Set real parts aside as a val folder.")] = None,
    recipe: Annotated[Path | None, Option(metavar="result.json", help="Repeat that run exactly.")] = None,
    weights: Weights = None,
) -> None:
    """Write a larger data set, and measure whether it helps."""
    with working(weights):
        result = flawsmith.augment(
            data,
            out,
            test=test,
            method=method,
            time=time,
            per_class=per_class,
            seed=seed,
            preset=preset,
            good=good,
            judge=judge,
            window=window,
            judge_command=judge_command,
            val=val,
            recipe=recipe,
        )
    show.run(result)


@app.command()
def inspect(
    data: Data,
    good: Good = None,
    thorough: Annotated[bool, Option("--thorough", help="Open every file of a large data set.")] = False,
    as_json: Json = False,
) -> None:
    """Say what was found in DATA, and what is wrong with it."""
    with working():
        found = flawsmith.inspect(data, good=good, thorough=thorough)
    (print_json if as_json else show.inspection)(found)
    if found["problems"]:
        raise typer.Exit(BAD_INPUT)


@app.command()
def fit(
    data: Data,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="A new folder for the model.")],
    method: Annotated[str, Option(metavar="NAME", help="`flawsmith methods` lists the names.")],
    time: Annotated[
        str | None,
        Option(metavar="DURATION", help="The limit for the whole command. Default: 5m, or with --preset paper none."),
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Training steps, in place of a time.")] = None,
    preset: Preset = "quick",
    seed: Seed = 0,
    good: Good = None,
    window: Window = None,
    weights: Weights = None,
) -> None:
    """Fit a generator and save it."""
    with working(weights):
        model = flawsmith.fit(
            data, out, method=method, time=time, steps=steps, preset=preset, seed=seed, good=good, window=window
        )
    show.model(model, out)


@app.command()
def generate(
    model: Annotated[Path, Argument(metavar="MODEL", help="The output of `fit` or `augment`.")],
    out: Out,
    per_class: Annotated[int, Option(metavar="N", help="Files for each defect class.")],
    onto: Annotated[Path | None, Option(metavar="CLEAN_DATA", help="Clean parts to paint on.")] = None,
    seed: Seed = 0,
) -> None:
    """Write new synthetic files from a saved generator."""
    with working():
        made = flawsmith.generate(model, out, per_class=per_class, onto=onto, seed=seed)
    typer.echo(f"Wrote {len(made)} synthetic files to {out}")


@app.command()
def score(
    real: Annotated[Path, Argument(metavar="REAL")],
    synthetic: Annotated[Path, Argument(metavar="SYNTHETIC")],
    features: Annotated[str, Option(metavar="NAME", help="dinov2-small, resnet18 or inception-v3.")] = "dinov2-small",
    as_json: Json = False,
    weights: Weights = None,
) -> None:
    """Measure the fidelity, diversity and copying of synthetic data."""
    with working(weights):
        scores = flawsmith.score(real, synthetic, features=features)
    (print_json if as_json else show.scores)(scores)


@app.command()
def compare(
    data: Data,
    out: Out,
    method: Annotated[list[str], Option(metavar="NAME", help="Give it once for each method.")],
    test: Test = None,
    time: Time = "5m",
    per_class: PerClass = None,
    seed: Seed = 0,
    preset: Preset = "quick",
    good: Good = None,
    judge: JudgeName = None,
    window: Window = None,
    weights: Weights = None,
) -> None:
    """Measure several methods side by side."""
    with working(weights):
        result = flawsmith.compare(
            data,
            out,
            methods=method,
            test=test,
            time=time,
            per_class=per_class,
            seed=seed,
            preset=preset,
            good=good,
            judge=judge,
            window=window,
        )
    show.ranking(result)


@app.command()
def reproduce(
    study: Annotated[str, Argument(metavar="STUDY", help="fitted-wgan, cbam-dcgan, acgan or vae-gan.")],
    data: Data,
    out: Out,
    test: Test = None,
    time: Annotated[str | None, Option(metavar="DURATION", help="The limit for the whole study. Default: 10m.")] = None,
    preset: Preset = "quick",
    seed: Seed = 0,
    good: Good = None,
    window: Window = None,
    weights: Weights = None,
) -> None:
    """Repeat a published study on DATA."""
    with working(weights):
        result = flawsmith.reproduce(
            study, data, out, test=test, time=time, preset=preset, seed=seed, good=good, window=window
        )
    show.study(result)


@app.command()
def predict(
    run: Annotated[Path, Argument(metavar="OUT", help="The output of `augment`.")],
    data: Annotated[Path, Argument(metavar="NEW_DATA", help="A file, or a folder of them.")],
    out: Annotated[Path | None, Option("--out", "-o", metavar="DIR", help="Also write the results here.")] = None,
    as_json: Json = False,
    weights: Weights = None,
) -> None:
    """Apply the model that a run trained."""
    with working(weights):
        records = flawsmith.predict(run, data, out)
    (print_json if as_json else show.predictions)(records)


@app.command()
def methods(as_json: Json = False) -> None:
    """List the methods."""
    (print_json if as_json else show.methods)(flawsmith.methods())


@app.command()
def demo(
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="Default: flawsmith-demo.")] = None,
    time: Time = "2m",
    method: Annotated[str, Option(metavar="auto|NAME")] = "auto",
    signals: Annotated[bool, Option("--signals", help="Use simulated bearing vibration.")] = False,
    weights: Weights = None,
) -> None:
    """Run the main job on real images of solar cells, or on simulated bearings."""
    with working(weights):
        result = flawsmith.demo(out, time=time, method=method, signals=signals)
    show.run(result)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack the letters of a class name
    app(prog_name="flawsmith")
