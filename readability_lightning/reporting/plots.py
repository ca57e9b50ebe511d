"""Plots, as SVG images in base64."""

import base64
import io
import warnings
from collections.abc import Callable
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "",
    "svg.fonttype": "none",
}

Curves = dict[str, dict[str, tuple[list[int], list[float]]]]
"""For each fold and tag, the steps and the values."""


def image(draw: Callable[[Axes], None]) -> str:
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text
        figure, svg = Figure(figsize=(3.3, 2.9), layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Date": None}, dpi=200)
    return base64.b64encode(svg.getvalue()).decode()


def read_curves(logs: dict[str, Path]) -> Curves:
    curves: Curves = {}
    for name, folder in logs.items():
        if folder.is_dir():
            events = EventAccumulator(str(folder), {"scalars": 0, "images": 1}).Reload()
            # A resumed fold may log a step again.
            points = {tag: {p.step: p.value for p in events.Scalars(tag)} for tag in events.Tags()["scalars"]}
            curves[name] = {tag: (list(values), list(values.values())) for tag, values in points.items()}
    return curves


def draw_curves(axes: Axes, curves: Curves, tag: str) -> None:
    for name, tags in curves.items():
        if tag in tags:
            axes.plot(*tags[tag], label=name, linewidth=1, marker="o" if len(tags[tag][0]) < 20 else "", markersize=3)
    axes.set(xlabel="step", ylabel=tag)
    axes.legend(frameon=False, fontsize=8)
