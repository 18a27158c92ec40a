"""A chart as a list of marks, in points from its lower left corner.

Positions are fixed and no mark is clipped, so hundreds of charts are drawn in seconds. A plotting
library would take longer to lay them out than a small model takes to fit.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irtfish.core.arrays import Floats
from irtfish.wording import printable, shortened

# The colours go with those of style.css.
INK, MUTED, FAINT, RULE = "#1d2733", "#5d6977", "#aeb8c2", "#e6eaee"
BLUE, ORANGE = "#1f6a9c", "#c8501e"
# For groups, models or chains. More could not be told apart.
SERIES = (BLUE, "#d9822b", "#2a9d78", "#a8559f", "#6b7280", "#b5a117", "#56b4e9", "#8c3b2e")
WIDTH, SMALL_WIDTH = 340, 170  # The wider one still fits a phone.
# What XML forbids besides control characters, and the line feed.
_UNWRITABLE = re.compile("[\n\ud800-\udfff\ufffe\uffff]")
Align = Literal["start", "middle", "end"]  # as SVG names them


@dataclass(frozen=True)
class Stroke:
    points: Floats  # (points, 2); a row of NaN lifts the pen
    colour: str
    width: float
    opacity: float


@dataclass(frozen=True)
class Area:
    points: Floats  # (points, 2)
    colour: str
    opacity: float


@dataclass(frozen=True)
class Label:
    x: float
    y: float  # of the baseline
    text: str
    align: Align = "start"
    colour: str = MUTED
    size: float = 8.0
    upwards: bool = False  # turned to run along a vertical axis

    @property
    def line(self) -> str:
        return _UNWRITABLE.sub(" ", printable(self.text))


@dataclass(frozen=True)
class Picture:
    box: tuple[float, float, float, float]  # left, bottom, width, height
    pixels: NDArray[np.uint8]  # (rows from the top, columns, 3)


Mark = Stroke | Area | Label | Picture


@dataclass(frozen=True)
class Chart:
    name: str  # of its file
    title: str
    width: float
    height: float
    key: Sequence[tuple[str, str]] = ()  # names and their colours
    flagged: bool = False
    marks: list[Mark] = field(default_factory=list)


def with_heading(chart: Chart) -> Chart:
    """A figure in a file carries the title and the key that a page puts beside it."""
    marks, y, most = list(chart.marks), chart.height + 2, int(chart.width / 5.6)
    for name, colour in reversed(chart.key):
        marks.append(Stroke(np.array([[7, y + 3], [15, y + 3]]), colour, 2.5, 1))
        marks.append(Label(21, y, shortened(name, most)))
        y += 11
    if not any(isinstance(mark, Label) and mark.text == chart.title for mark in chart.marks):
        marks.append(Label(6, y + 2, shortened(chart.title, most), colour=INK, size=9))
        y += 16
    return replace(chart, marks=marks, height=y)


def plain(value: float) -> str:
    return f"{value:z,.10g}".replace("-", "−")


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    @classmethod
    def linear(cls, low: float, high: float, most: int = 6, whole: bool = False) -> "Axis":
        """With at most `most` steps between round ticks."""
        high = high if high > low else low + 1
        least = max((high - low) / most, float(whole))
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= least * 0.999)
        steps = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        return cls(low, high, [(n * step, plain(n * step)) for n in steps])

    @classmethod
    def holding(cls, values: ArrayLike, *also: float, most: int = 6) -> "Axis":
        """Wide enough for all the finite values. An end at 0 gets no margin."""
        every = np.append(np.asarray(values, dtype=float), also)
        every = every[np.isfinite(every)] if np.isfinite(every).any() else np.zeros(1)
        low, high = float(every.min()), float(every.max())
        margin = (high - low) / 20
        return cls.linear(0 if low == 0 else low - margin, high + margin, most)

    @classmethod
    def trait(cls, low: float, high: float, ratio: bool, most: int = 8) -> "Axis":
        """Placed by the additive trait, and labelled with exp(trait) on a ratio scale."""
        if not ratio:
            return cls.linear(low, high, most)
        decades = cls.linear(low / math.log(10), high / math.log(10), most - 1, whole=True)
        values = [10.0**power for power, _ in decades.ticks]
        if (high - low) / math.log(10) < most / 2.4:
            powers = range(math.floor(decades.low), math.ceil(decades.high))
            values = [n * 10.0**power for power in powers for n in (1, 3)]
        ticks = [(math.log(value), f"{value:g}") for value in values]
        return cls(low, high, [tick for tick in ticks if low <= tick[0] <= high])

    def share(self, values: ArrayLike) -> Floats:
        return np.asarray((np.asarray(values, dtype=float) - self.low) / (self.high - self.low))


@dataclass(frozen=True)
class Plot:
    """A rectangle of a chart, on which marks are placed by their values."""

    chart: Chart
    x: Axis
    y: Axis
    left: float
    bottom: float
    width: float
    height: float

    def _placed(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """(..., 2) NaN for a value above or below the plot."""
        across, up = np.broadcast_arrays(self.x.share(x), self.y.share(y))
        up = np.where(np.abs(up - 0.5) < 0.501, up, np.nan)
        places = [self.left + self.width * across, self.bottom + self.height * up]
        return np.stack(places, axis=-1).round(1)

    def _stroke(self, lines: Floats, colour: str, width: float, opacity: float = 1) -> None:
        if lines.size:
            lines = lines.reshape(-1, *lines.shape[-2:])
            apart = np.concatenate([lines, np.full((len(lines), 1, 2), np.nan)], axis=1)
            self.chart.marks.append(Stroke(apart.reshape(-1, 2), colour, width, opacity))

    def line(
        self, x: ArrayLike, y: ArrayLike, colour: str = BLUE, width: float = 1.4, opacity: float = 1
    ) -> None:
        """One line, or one for each row of x and y."""
        self._stroke(self._placed(x, y), colour, width, opacity)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str = INK, size: float = 3) -> None:
        # Very short strokes with round ends are the smallest and quickest dots in SVG.
        centres = self._placed(x, y).reshape(-1, 1, 2)
        self._stroke(centres + np.array([[0, 0], [0.1, 0]]), colour, size)

    def band(self, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, colour: str = BLUE) -> None:
        edges = self._placed(x, np.clip(np.broadcast_arrays(lower, upper), self.y.low, self.y.high))
        edges = edges[:, np.isfinite(edges).all(axis=(0, 2))]
        if edges.size:
            self.chart.marks.append(Area(np.concatenate([edges[0], edges[1, ::-1]]), colour, 0.2))

    def bars(self, edges: Floats, heights: ArrayLike, colour: str = BLUE) -> None:
        """A histogram, with one more edge than heights."""
        x, y = np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0]
        self.band(x, 0, y, colour)
        self.line(x, y, colour, 0.8)

    def label(self, x: float, y: float, text: str, align: Align, colour: str = MUTED) -> None:
        """Text at a distance in points from the plot's lower left corner."""
        place = round(self.left + x, 1), round(self.bottom + y, 1)
        self.chart.marks.append(Label(*place, text, align, colour))

    def side_title(self, text: str) -> "Plot":
        """A title for the y axis at the chart's left edge, where there is no room above."""
        middle = round(self.bottom + self.height / 2, 1)
        self.chart.marks.append(Label(7, middle, text, "middle", upwards=True))
        return self

    def frame(self, x_title: str = "", y_title: str = "", x_ticks: bool = True) -> "Plot":
        """Draw the grid and label it. The y title goes above the plot."""
        x, y = self.x, self.y
        self.line([x.low, x.high], np.reshape([at for at, _ in y.ticks], (-1, 1)), RULE, 0.6)
        self.line(np.reshape([at for at, _ in x.ticks], (-1, 1)), [y.low, y.high], RULE, 0.6)
        for at, text in x.ticks if x_ticks else ():
            self.label(self.width * float(x.share(at)), -11, text, "middle")
        for at, text in y.ticks:
            self.label(-5, self.height * float(y.share(at)) - 2.8, text, "end")
        if x_title:
            self.label(self.width / 2, -23, x_title, "middle")
        if y_title:
            self.label(0, self.height + 7, y_title, "start")
        return self


def framed(chart: Chart, x: Axis, y: Axis, x_title: str, y_title: str = "") -> Plot:
    """One plot that fills the chart, with room for its labels."""
    left = 8 + 5 * max([3, *(len(text) for _, text in y.ticks)])
    top = 18 if y_title else 6
    plot = Plot(chart, x, y, left, 27, chart.width - left - 14, chart.height - 27 - top)
    return plot.frame(x_title, y_title)
