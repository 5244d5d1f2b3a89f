"""The widgets' pages. Each holds all that it needs, since a widget may load nothing."""

import hashlib
import json
from functools import lru_cache
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp_host import Host
from mcp_host_charts import pictures

_STATIC = Path(__file__).with_name("static")
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


@lru_cache
def uri(widget: str) -> str:
    """Clients cache a page by its URI, so that changes with the page."""
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(_STATIC.iterdir())))
    return f"ui://charts/{widget}-{digest.hexdigest()[:10]}.html"


def chart_widget(host: Host) -> str:
    """The page that shows a result of create_chart."""
    return _page("Chart", _vega(host), *map(_read, ["bridge.js", "chart.js", "chart-widget.js"]))


def table_widget() -> str:
    """The page that shows a result of show_table."""
    return _page("Table", _read("bridge.js"), _read("table.js"))


def chart_file(host: Host, drawing: dict[str, Any]) -> str:
    """A page that shows one chart, with no client around it."""
    data = json.dumps(drawing).replace("<", "\\u003c")
    return _page(drawing["title"], _vega(host), _read("chart.js"), f"showChart({data});")


def _page(title: str, *scripts: str) -> str:
    safe = (script.replace("</script", "<\\/script") for script in scripts)
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_read('widget.css')}</style><body><main></main>"
        + "".join(f"<script>{script}</script>" for script in safe)
    )


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _vega(host: Host) -> str:
    """Making the bundle takes seconds."""

    def bundle() -> str:
        return host.workers.run(pictures.vega_bundle, task="Preparing the chart's page")

    return host.cache.value("charts.vega", None, bundle, key=version("vl-convert-python"))
