"""A chart as the bytes of a file. Nothing is fetched. All of this runs in a worker."""

import io
import json
import unicodedata
from html import escape
from typing import Any

from mcp_host import ToolError

Drawing = dict[str, Any]

_IN_NO_FONT = "\U000dfffd"
_CELL, _CELLS_IN_A_ROW = 32, 64
# The scale and the count of colours to try for a reply, from the best to the smallest.
_QUALITIES = ((1.25, 256), (1.25, 32), (1, 16), (0.8, 16), (0.6, 8), (0.4, 8))


def render(drawing: Drawing, suffix: str) -> bytes:
    import vl_convert

    svg = _svg(drawing)
    if suffix == ".png":
        return vl_convert.svg_to_png(svg, scale=2)
    return vl_convert.svg_to_pdf(svg) if suffix == ".pdf" else svg.encode()


def small_png(drawing: Drawing, most_bytes: int) -> bytes | None:
    """None if it cannot be made so small."""
    import vl_convert
    from PIL import Image

    svg = _svg(drawing)
    for scale, colors in _QUALITIES:
        picture = Image.open(io.BytesIO(vl_convert.svg_to_png(svg, scale=scale))).convert("RGB")
        png = io.BytesIO()
        picture.quantize(colors, Image.Quantize.MAXCOVERAGE).save(png, "PNG")
        if png.tell() <= most_bytes:
            return png.getvalue()
    return None


def letters_without_a_font(drawing: Drawing) -> str:
    """Each is drawn, and compared with a letter that no font has."""
    import vl_convert
    from PIL import Image

    text = json.dumps(drawing["layouts"], ensure_ascii=False)
    letters = [_IN_NO_FONT, *filter(_is_drawn_alone, dict.fromkeys(text))]
    corners = [
        (_CELL * (at % _CELLS_IN_A_ROW), _CELL * (at // _CELLS_IN_A_ROW))
        for at in range(len(letters))
    ]
    texts = "".join(
        f'<text x="{x + 4}" y="{y + 20}">{escape(letter)}</text>'
        for letter, (x, y) in zip(letters, corners, strict=True)
    )
    size = f'width="{_CELL * _CELLS_IN_A_ROW}" height="{corners[-1][1] + _CELL}"'
    font = 'font-size="14" font-family="sans-serif"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{texts}</svg>'
    sheet = Image.open(io.BytesIO(vl_convert.svg_to_png(svg)))
    box, *cells = (sheet.crop((x, y, x + _CELL, y + _CELL)).tobytes() for x, y in corners)
    return "".join(letter for letter, cell in zip(letters[1:], cells, strict=True) if cell == box)


def vega_bundle() -> str:
    import vl_convert

    return str(vl_convert.javascript_bundle())  # type: ignore[call-arg,unused-ignore]


def _is_drawn_alone(letter: str) -> bool:
    """Accents, spaces and controls have no shape of their own to compare."""
    category = unicodedata.category(letter)
    return not letter.isascii() and category[0] not in "MZ" and category not in ("Cc", "Cf")


def _svg(drawing: Drawing) -> str:
    import vl_convert

    spec = drawing["layouts"][0]["spec"] | {"data": drawing["data"]}
    try:
        return vl_convert.vega_to_svg(json.dumps(spec), allowed_base_urls=[])
    except ValueError as error:
        raise ToolError(f"The chart cannot be drawn: {str(error)[:300]}") from None
