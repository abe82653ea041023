"""Fills the templates. Every value is escaped, so the user's names stay text."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from flawsmith import __version__
from flawsmith.data.dataset import DataSet
from flawsmith.metrics.quality import Quality
from flawsmith.report import wording
from flawsmith.report.gallery import gallery
from flawsmith.report.pictures import curves_uri
from flawsmith.report.signal_plots import before_and_after, class_plots
from flawsmith.training.loop import Curves

_templates = Environment(
    loader=PackageLoader("flawsmith.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(wording=wording, version=__version__)


def write_page(path: Path, template: str, **values: Any) -> None:
    path.write_text(_templates.get_template(template).render(values), encoding="utf-8", errors="replace")


def write_augment_report(
    path: Path,
    result: dict[str, Any],
    train: DataSet,
    added: DataSet,
    quality: Quality | None,
    curves: dict[str, Curves],
) -> None:
    judges = {name.removeprefix("judge, "): own["loss"] for name, own in curves.items() if "loss" in own}
    plots = {f"Generator: {name}": own for name, own in curves.items() if "loss" not in own} | {"Judge": judges}
    drawn = {title: curves_uri(own) for title, own in plots.items() if own}
    waves = {}
    if quality and train.kind == "signals":
        waves = class_plots(quality) | {"All classes, by t-SNE": before_and_after(train, added)}
    write_page(path, "augment.html", result=result, gallery=gallery(train, quality), plots=waves, curves=drawn)


def write_compare_report(
    path: Path, result: dict[str, Any], train: DataSet, qualities: dict[str, Quality | None]
) -> None:
    galleries = {name: gallery(train, qualities[name]) for name in result["methods"]}
    plots = {name: class_plots(quality) for name, quality in qualities.items() if quality and train.kind == "signals"}
    write_page(path, "compare.html", result=result, galleries=galleries, plots=plots)
