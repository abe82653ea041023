"""Images and plots as data URIs, so that a page is one file."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from flawsmith.imaging import codec
from flawsmith.training.loop import LOG_EVERY, Curves

COLOURS = ("#1f6fb2", "#d9822b", "#3b8f5a", "#a23b72", "#6b5fb5", "#8a6d3b", "#5d6b79", "#1aa3a3", "#c0392b")
STYLE = {
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "flawsmith",
    "text.parse_math": False,  # a $ in a class name is just a $
}


def image_uri(rgb: np.ndarray) -> str:
    like = codec.Encoding(rgb.shape[:2], format="JPEG", options={"quality": 85, "subsampling": 0})
    return _data_uri("image/jpeg", codec.encode(rgb, like))


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        yield Figure((width, height), layout="tight")


def figure_uri(figure: Figure) -> str:
    """Call it inside `drawing`."""
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return _data_uri("image/svg+xml", stream.getvalue())


def curves_uri(curves: Curves) -> str:
    with drawing(3.3, 2.1) as figure:
        axes = figure.subplots()
        for name, values in curves.items():
            parts = np.array_split(np.arange(len(values)), min(len(values), 80))
            axes.plot(
                [1 + LOG_EVERY * part.mean() for part in parts],
                [np.take(values, part).mean() for part in parts],
                label=name,
            )
        axes.set_xlabel("step")
        axes.legend()
        return figure_uri(figure)


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
