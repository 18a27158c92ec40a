"""Write a chart as SVG."""

import base64
from functools import cache
from io import BytesIO
from math import ceil

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from numpy.typing import NDArray
from PIL import Image

from irtfish.core.arrays import Floats
from irtfish.reporting.chart import Chart

# Viewers smooth a picture's pixels, so each is first made a square of many.
_FEWEST_PIXELS = 800


def _path(points: Floats, height: float) -> str:
    """A row with NaN lifts the pen."""
    drawn = np.isfinite(points.sum(axis=1))
    moves = np.where(np.r_[False, drawn[:-1]], "L", "M")[drawn].tolist()
    places = (points[drawn] * [1, -1] + [0, height]).round(2).tolist()
    return "".join(f"{move}{x:g} {y:g}" for move, (x, y) in zip(moves, places, strict=True))


def _png(pixels: NDArray[np.uint8]) -> str:
    times, file = ceil(_FEWEST_PIXELS / max(pixels.shape[:2])), BytesIO()
    Image.fromarray(pixels.repeat(times, axis=0).repeat(times, axis=1)).save(file, "png")
    return base64.b64encode(file.getvalue()).decode()


@cache
def chart_template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "kind": lambda mark: type(mark).__name__,
        "path": _path,
        "png": _png,
        "short": "{:g}".format,
    }
    return environment.get_template("chart.svg")


def svg(chart: Chart, alone: bool = False) -> str:
    """Within a page, the page sets the font and the background."""
    return chart_template().render(chart=chart, alone=alone)
