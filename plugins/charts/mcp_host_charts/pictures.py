"""A chart as the bytes of a file. Nothing is fetched."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from mcp_host import ToolError

SUFFIXES = (".png", ".svg", ".pdf", ".html")
REPLY_SCALE = 1.25

_IN_NO_FONT = "\U000dfffd"
_MOST_LETTERS_TRIED = 8


def render(spec: dict[str, Any], suffix: str, scale: float = 2) -> bytes:
    import vl_convert

    try:
        if suffix == ".png":
            return vl_convert.vegalite_to_png(spec, scale=scale, allowed_base_urls=[])
        if suffix == ".pdf":
            return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    except ValueError as error:
        raise ToolError(f"The chart cannot be drawn: {str(error)[:300]}") from None


def about_missing_fonts(texts: Iterable[str]) -> list[str]:
    """One letter of each script is tried."""
    letters = {ord(c) >> 8: c for text in texts for c in text if c.isalpha() and ord(c) > 0x2FF}
    tried = list(letters.values())[:_MOST_LETTERS_TRIED]
    missing = [letter for letter in tried if _drawn(letter) == _drawn(_IN_NO_FONT)]
    if not missing:
        return []
    return [
        f'This machine has no font for letters such as "{missing[0]}", so a PNG or PDF shows boxes '
        "for them. Install one, such as Noto Sans, or save the chart as .svg or .html."
    ]


@lru_cache(maxsize=256)
def _drawn(letter: str) -> bytes:
    import vl_convert

    text = f'<text y="18" font-size="18" font-family="sans-serif">{letter}</text>'
    return vl_convert.svg_to_png(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24">{text}</svg>'
    )
