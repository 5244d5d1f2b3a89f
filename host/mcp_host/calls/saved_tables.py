"""A table of JSON values as CSV, for a result that is too large for its reply."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from mcp_host.schema.json_values import encode


def as_csv(table: Sequence[Sequence[Any]]) -> str:
    header, *rows = table
    columns = map(_texts, zip(*rows, strict=True))
    stream = io.StringIO(newline="")
    plain, quoted = csv.writer(stream), csv.writer(stream, quoting=csv.QUOTE_ALL)
    for cells in (_texts(header), *zip(*columns, strict=True)):
        # Without quotes, a row of empty cells would be read back as a blank line.
        (plain if "".join(cells).strip() else quoted).writerow(cells)
    return stream.getvalue()


def _texts(values: Sequence[Any]) -> Sequence[str]:
    kinds = set(map(type, values))
    if kinds <= {str}:
        return values
    if kinds <= {int, float, bool, type(None)}:  # all at once, since none of them has a comma
        return encode(values).decode()[1:-1].replace("null", "").split(",")
    return list(map(_text, values))


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else encode(value).decode()
