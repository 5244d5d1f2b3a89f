"""The widgets' pages. Each holds all that it needs, since a widget may load nothing."""

import hashlib
import json
from collections.abc import Callable
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp_host import Cache

_STATIC = Path(__file__).with_name("static")
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'"


@lru_cache
def uri(widget: str) -> str:
    """Clients cache a page by its URI, so that changes with the page."""
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(_STATIC.iterdir())))
    return f"ui://charts/{widget}-{digest.hexdigest()[:10]}.html"


def chart_widget(cache: Cache) -> str:
    """The page that shows a result of create_chart."""
    return _page(_vega(cache), _read("bridge.js"), _read("chart.js"), "connect(showChart, redraw);")


def table_widget() -> str:
    """The page that shows a result of show_table."""
    return _page(_read("bridge.js"), _read("table.js"))


def chart_file(spec: dict[str, Any], cache: Cache) -> str:
    """A page that shows one chart, with no client around it."""
    data = json.dumps(spec).replace("<", "\\u003c")
    return _page(_vega(cache), _read("chart.js"), f"showChart({{ spec: {data} }});")


def _page(*scripts: str) -> str:
    safe = (script.replace("</script", "<\\/script") for script in scripts)
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>mcp-host</title><style>{_read('widget.css')}</style><body><main></main>"
        + "".join(f"<script>{script}</script>" for script in safe)
    )


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _vega(cache: Cache) -> str:
    """Making the bundle takes seconds."""
    import vl_convert

    bundle: Callable[[], str] = vl_convert.javascript_bundle  # type: ignore[assignment,unused-ignore]
    return cache.value("charts.vega", None, bundle, key=version("vl-convert-python"))
