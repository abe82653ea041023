"""Results as text for a terminal."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import typer

from flawsmith.report.wording import QUALITY_NAMES, figure, interval


def plain(text: object) -> str:
    """A file name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(text))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        typer.secho("  ".join(map(str.ljust, line, widths)).rstrip(), bold=not number)


def run(result: Any) -> None:
    typer.secho(plain(result.summary), bold=True)
    for line in (*result.advice, *result.notes):
        typer.echo(plain(line))
    typer.echo(f"Data set: {result.out / 'dataset'}\nReport:   {result.out / 'report.html'}")


def ranking(result: Any) -> None:
    typer.secho(plain(result.summary), bold=True)
    rows = [
        (name, f"{own['augmented']:.3f}", interval(own["gain"]), own["verdict"]) for name, own in result.methods.items()
    ]
    table(
        ("method", result.metric, "gain (95% interval)", "verdict"),
        [("real only", f"{result.real:.3f}", "", ""), *rows],
    )
    typer.echo(f"Report: {result.out / 'report.html'}")


def study(result: Any) -> None:
    for own in result.tables:
        typer.echo(own["title"])
        table(own["header"], own["rows"])
    typer.secho(plain(result.summary), bold=True)
    typer.echo(f"Report: {result.out / 'report.html'}")


def model(fitted: Any, out: Path) -> None:
    steps = ", ".join(f"{count} {stage} steps" for stage, count in fitted.steps.items())
    typer.echo(f"Saved {fitted.name} to {out}" + (f" after {steps}" if steps else ""))


def inspection(found: dict[str, Any]) -> None:
    splits = ", ".join(f"{count} {split}" for split, count in found["splits"].items())
    typer.secho(f"{found['items']} {found['kind']} as {found['format']} ({splits})", bold=True)
    classes = found["classes"].items()
    table(
        ("class", "files", ""), ((label, count, "clean" if label == found["good"] else "") for label, count in classes)
    )
    if found["kind"] == "signals":
        rate = f"{found['sample_rate']:g} Hz" if found["sample_rate"] else "an unknown rate"
        typer.echo(plain(f"Windows of {found['window']} samples at {rate}; channels: {', '.join(found['channels'])}"))
    if found["opened"] < found["items"]:
        typer.echo(f"Opened {found['opened']} of the files; --thorough opens all.")
    for message in found["warnings"]:
        typer.echo(f"{'Problem' if message in found['problems'] else 'Note'}: {plain(message)}")
    if not found["warnings"]:
        typer.echo("Nothing wrong found.")


def scores(found: dict[str, Any]) -> None:
    typer.echo(f"{found['synthetic']} synthetic against {found['real']} real, on {found['features']} features")
    keys = [key for key in QUALITY_NAMES if key in found]
    rows = {**found["classes"], "all classes": found, "real against real": found["floor"]}
    table(
        ("", *map(QUALITY_NAMES.__getitem__, keys)),
        ((name, *(figure(key, own.get(key)) for key in keys)) for name, own in rows.items()),
    )


def predictions(records: list[dict[str, Any]]) -> None:
    table(("file", "class", "confidence"), ((row["file"], row["class"], f"{row['confidence']:.2f}") for row in records))


def methods(listed: list[dict[str, Any]]) -> None:
    table(("name", "data", ""), ((own["name"], ", ".join(own["data"]), own["summary"]) for own in listed))
