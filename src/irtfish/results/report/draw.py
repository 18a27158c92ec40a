"""Turn charts into SVG or PNG. Call these only inside `library.drawing()`."""

import re
from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from irtfish.responses.wording import shortened
from irtfish.results.report.chart import INK, Area, Chart, Label, Mark, Stroke
from irtfish.text import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist

_PNG_DPI = 300
# What XML forbids besides control characters, and the line feed.
_UNWRITABLE = re.compile("[\n\ud800-\udfff\ufffe\uffff]")
_NO_METADATA = {"svg": ("Date", "Creator", "Format", "Type"), "png": ("Software",)}


def _artist(mark: Mark, place: Any) -> "Artist":
    from matplotlib.image import BboxImage
    from matplotlib.lines import Line2D
    from matplotlib.patches import Polygon
    from matplotlib.text import Text
    from matplotlib.transforms import Bbox, TransformedBbox

    if isinstance(mark, Stroke):
        style: dict[str, Any] = {"color": mark.colour, "lw": mark.width, "alpha": mark.opacity}
        return Line2D(*mark.points.T, solid_capstyle="round", transform=place, **style)
    if isinstance(mark, Area):
        return Polygon(mark.points, fc=mark.colour, ec="none", alpha=mark.opacity, transform=place)
    if isinstance(mark, Label):
        text = _UNWRITABLE.sub(" ", printable(mark.text))
        style = {"color": mark.colour, "size": mark.size, "ha": mark.align}
        return Text(mark.x, mark.y, text, transform=place, **style)
    image = BboxImage(TransformedBbox(Bbox.from_bounds(*mark.box), place), interpolation="none")
    image.set_data(mark.pixels)
    return image


def _rendered(chart: Chart, format: str, transparent: bool) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.transforms import Affine2D

    figure = Figure((chart.width / 72, chart.height / 72), dpi=72, frameon=not transparent)
    place = Affine2D().scale(1 / 72) + figure.dpi_scale_trans
    for order, mark in enumerate(chart.marks):
        figure.add_artist(_artist(mark, place)).set_zorder(order)
    file, metadata = BytesIO(), dict.fromkeys(_NO_METADATA[format])
    figure.savefig(file, format=format, dpi=_PNG_DPI, metadata=metadata)
    return file.getvalue()


def _bare_svg(chart: Chart) -> str:
    """For a page, which sets the fonts and in which many charts must not share their IDs."""
    svg = _rendered(chart, "svg", transparent=True).decode()
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r"<defs>.*?</defs>|</?g\b[^>]*>", "", svg, flags=re.DOTALL)

    def trimmed(tag: re.Match[str]) -> str:
        unneeded = r' (xmlns\S*|id)="[^"]*"|font-family: [^;]*; | transform="rotate\(-0 [^"]*"'
        return re.sub(r"\s+", " ", re.sub(unneeded, "", tag[0]))

    return re.sub(r"\s*<[^>]*>", trimmed, svg).strip()


@lru_cache(maxsize=64)
def _lettering(width: float, height: float, labels: tuple[Label, ...]) -> str:
    """Text is most of the work, and one item's chart has the same as the next."""
    return _bare_svg(Chart("", "", width, height, marks=list(labels))).partition(">")[2]


def inline_svg(chart: Chart) -> str:
    labels = tuple(mark for mark in chart.marks if isinstance(mark, Label))
    shapes = replace(chart, marks=[mark for mark in chart.marks if not isinstance(mark, Label)])
    return _bare_svg(shapes).removesuffix("</svg>") + _lettering(chart.width, chart.height, labels)


def _with_heading(chart: Chart) -> Chart:
    """A figure on its own carries the title and the key that a page puts beside it."""
    marks, y, most = list(chart.marks), chart.height + 2, int(chart.width / 5.6)
    for name, colour in reversed(chart.key):
        marks.append(Stroke(np.array([[7, y + 3], [15, y + 3]]), colour, 2.5, 1))
        marks.append(Label(21, y, shortened(name, most)))
        y += 11
    if not any(isinstance(own, Label) and own.text == chart.title for own in chart.marks):
        marks.append(Label(6, y + 2, shortened(chart.title, most), colour=INK, size=9))
        y += 16
    return replace(chart, marks=marks, height=y)


def figure_file(chart: Chart, format: str) -> bytes:
    return _rendered(_with_heading(chart), format, transparent=False)
