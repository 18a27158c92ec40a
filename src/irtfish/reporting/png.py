"""Draw a chart's SVG as PNG."""

from io import BytesIO
from pathlib import Path

from PIL import Image

_DPI = 300  # what journals ask for
# A cluster's node may have no fonts. With this one alone, every machine draws the same letters.
_FONT = Path(__file__).parent / "fonts" / "DejaVuSans.ttf"
_UNCHANGED = (1, 0, 0, 0, 1, 0)  # as an affine transformation


def png(svg: str) -> bytes:
    from resvg import render, usvg  # Only an export needs it, and no fit should fail for its sake.

    options = usvg.Options.default()
    options.dpi = _DPI
    options.load_font_data(_FONT.read_bytes())
    drawn, file = render(usvg.Tree.from_str(svg, options), _UNCHANGED), BytesIO()
    # resvg does not record the resolution, which gives a figure its size in a document.
    Image.open(BytesIO(drawn)).convert("RGB").save(file, "png", dpi=(_DPI, _DPI))
    return file.getvalue()
