"""A chart's PNG shows what its SVG holds."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from irtfish.reporting.chart import Area, Chart, Label, Picture
from irtfish.reporting.png import png
from irtfish.reporting.svg import svg


def drawn(*marks):
    """A chart of two inches by one."""
    chart = Chart("name", "Title", 144, 72, marks=list(marks))
    return Image.open(BytesIO(png(svg(chart, alone=True))))


def test_it_has_300_dots_an_inch_and_says_so():
    image = drawn()
    assert image.size == (600, 300)
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert (np.asarray(image) == 255).all()


def test_marks_have_their_places_and_colours():
    red_over_blue = np.array([[[255, 0, 0]], [[0, 0, 255]]], dtype=np.uint8)
    lower_right = np.array([[72, 0], [144, 0], [144, 36], [72, 36]])
    image = drawn(Picture((0, 0, 72, 72), red_over_blue), Area(lower_right, "#000000", 0.2))
    found = [image.getpixel((x, y)) for x in (150, 450) for y in (75, 225)]
    assert found == [(255, 0, 0), (0, 0, 255), (255, 255, 255), (204, 204, 204)]


def test_the_shipped_font_has_the_charts_symbols_and_a_box_for_what_it_lacks(capfd):
    letters = {text: drawn(Label(20, 20, text, size=30)).tobytes() for text in " θϑ−±é数学"}
    assert letters.pop("学") == letters["数"]
    assert len(set(letters.values())) == len(letters)
    assert capfd.readouterr().err == ""
