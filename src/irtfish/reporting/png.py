"""Draw a chart as PNG. Call this only inside `library.drawing()`."""

from io import BytesIO
from typing import TYPE_CHECKING, Any

from irtfish.reporting.chart import Area, Chart, Label, Mark, Stroke

if TYPE_CHECKING:
    from matplotlib.artist import Artist

_DPI = 300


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
        style = {"color": mark.colour, "size": mark.size, "ha": mark.align}
        return Text(mark.x, mark.y, mark.line, transform=place, **style)
    image = BboxImage(TransformedBbox(Bbox.from_bounds(*mark.box), place), interpolation="none")
    image.set_data(mark.pixels)
    return image


def png(chart: Chart) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.transforms import Affine2D

    figure = Figure((chart.width / 72, chart.height / 72), dpi=72)
    place = Affine2D().scale(1 / 72) + figure.dpi_scale_trans
    for order, mark in enumerate(chart.marks):
        figure.add_artist(_artist(mark, place)).set_zorder(order)
    file = BytesIO()
    figure.savefig(file, format="png", dpi=_DPI, metadata={"Software": None})
    return file.getvalue()
