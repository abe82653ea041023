"""Images and plots as data URIs, so that a page is one file."""

import base64
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from flawsmith.imaging import codec
from flawsmith.training.loop import LOG_EVERY, Curves

Lines = dict[str, list[tuple[float, float]]]  # by name, points of a step and a value

COLOURS = ("#1f6fb2", "#d9822b", "#3b8f5a", "#a23b72", "#6b5fb5", "#8a6d3b", "#5d6b79", "#1aa3a3", "#c0392b")
STYLE = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "flawsmith",
    "text.parse_math": False,  # a $ in a class name is just a $
}
_NOT_IN_XML = rb"[\x00-\x08\x0b\x0c\x0e-\x1f]"  # one of these in a class name would blank the whole plot


def image_uri(rgb: np.ndarray) -> str:
    like = codec.Encoding(rgb.shape[:2], format="JPEG", options={"quality": 85, "subsampling": 0})
    return _data_uri("image/jpeg", codec.encode(rgb, like))


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser draws the letters
        yield Figure((width, height), layout="tight")


def figure_uri(figure: Figure) -> str:
    """Call it inside `drawing`."""
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return _data_uri("image/svg+xml", re.sub(_NOT_IN_XML, b"?", stream.getvalue()))


def curves_uri(curves: Curves) -> str:
    with drawing(3.3, 2.1) as figure:
        _plot(figure.subplots(), curve_points(curves))
        return figure_uri(figure)


def curve_points(curves: Curves) -> Lines:
    """Each curve as at most 80 means."""
    return {
        name: [(1 + LOG_EVERY * part.mean(), np.take(values, part).mean()) for part in parts]
        for name, values in curves.items()
        for parts in [np.array_split(np.arange(len(values)), min(len(values), 80))]
    }


def lines_figure(panels: dict[str, Lines]) -> str:
    with drawing(10, 3) as figure:
        for axes, (title, lines) in zip(np.ravel(figure.subplots(1, len(panels))), panels.items(), strict=True):
            _plot(axes, lines)
            axes.set_title(title)
        if len(panels) == 1:
            axes.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
        return figure_uri(figure)


def strip_uri(pictures: np.ndarray) -> str:
    """(count, height, width, colours) from 0 to 1, side by side."""
    row = np.hstack(list(np.pad(pictures.clip(0, 1), ((0, 0), (0, 0), (0, 2), (0, 0)), constant_values=1)))
    return image_uri(np.rint(255 * np.broadcast_to(row, (*row.shape[:2], 3))).astype(np.uint8))


def strips_figure(strips: dict[str, str]) -> str:
    """What `strip_uri` made, one above the other, each with its name."""
    rows = [codec.decode(base64.b64decode(uri.partition(",")[2])) for uri in strips.values()]
    with drawing(10, 0.3 + sum(0.05 + min(1.5, 8.3 * row.shape[0] / row.shape[1]) for row in rows)) as figure:
        for axes, name, row in zip(np.ravel(figure.subplots(len(rows))), strips, rows, strict=True):
            axes.imshow(row, interpolation="none")
            axes.text(-0.01, 0.5, name, transform=axes.transAxes, ha="right", va="center")
            axes.axis("off")
            axes.set_anchor("W")
        figure.set_layout_engine("none")
        figure.subplots_adjust(0.17, 0, 1, 1, hspace=0.05)
        return figure_uri(figure)


def confusion_figure(matrices: dict[str, list[list[float]]], classes: Sequence[str]) -> str:
    """Rows are true classes, and columns what the model named."""
    with drawing(10, 0.6 + 9 / len(matrices)) as figure:
        for axes, (title, counts) in zip(np.ravel(figure.subplots(1, len(matrices))), matrices.items(), strict=True):
            shares = np.array(counts) / np.sum(counts, 1, keepdims=True).clip(1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            for (row, column), count in np.ndenumerate(np.array(counts)):
                colour = "white" if shares[row, column] > 0.6 else "black"
                axes.text(
                    column, row, f"{count:.0f}" if count else "", ha="center", va="center", fontsize=7, color=colour
                )
            axes.set_xticks(range(len(classes)), classes, rotation=90, fontsize=7)
            axes.set_yticks(range(len(classes)), classes, fontsize=7)
            axes.set_title(title, fontsize=9)
        return figure_uri(figure)


def _plot(axes: Axes, lines: Lines) -> None:
    for name, points in lines.items():
        axes.plot(*np.transpose(points), label=name)
    axes.set_xlabel("step")
    axes.legend(fontsize=8)


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
