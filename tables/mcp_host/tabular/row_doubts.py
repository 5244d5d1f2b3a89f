"""The doubts that a reading leaves about a table's rows."""

from collections.abc import Iterator, Sequence

from mcp_host.tabular.delimited.layout import Layout, shown_rows
from mcp_host.tabular.doubts import Doubt, Reading, Use
from mcp_host.tabular.notices import listed
from mcp_host.tabular.read_request import ReadRequest
from mcp_host.tabular.reading import FileReading
from mcp_host.tabular.reports.findings import DoubtfulRow


def row_doubts(reading: FileReading, request: ReadRequest) -> Iterator[Doubt]:
    layout, options = reading.layout, request.options
    rows = [
        row
        for row in reading.doubtful_rows
        if not any(row.is_named_by(label, layout.columns) for label in request.labels)
    ]
    if rows and options.skip_lines is None:
        yield _doubtful_rows(layout, sorted(rows))
    if reading.scan.malformed_count and options.malformed_rows is None:
        yield _malformed_rows(reading)
    if reading.labels_once and options.fill_down is None:
        yield _labels_once([layout.columns[at] for at in reading.labels_once])


def malformed_fact(reading: FileReading, fate: str) -> str:
    layout, scan = reading.layout, reading.scan
    first = "; ".join(f"{layout.place(line)} {problem}" for line, problem in scan.malformed[:5])
    return f"{scan.malformed_count:,} malformed row(s) {fate}: {first}"


def _doubtful_rows(layout: Layout, rows: Sequence[DoubtfulRow]) -> Doubt:
    by_reason: dict[str, list[DoubtfulRow]] = {}
    for row in rows:
        by_reason.setdefault(row.why, []).append(row)
    shown = []
    for why, alike in by_reason.items():
        more = " and others like it" if any(row.stands_for_many for row in alike) else ""
        shown.append(f"{shown_rows(layout, [row[:2] for row in alike])}{more} ({why})")
    readings = [
        Reading("to leave them out", _skipping(layout, rows)),
        Reading("to count them", {"skip_lines": []}, is_current=True),
    ]
    if len(by_reason) > 1:
        readings += [
            Reading(f"to leave out only what is {why}", _skipping(layout, alike))
            for why, alike in by_reason.items()
        ]
    return Doubt("doubtful_rows", f"Some rows may not be data: {'; '.join(shown)}", tuple(readings))


def _skipping(layout: Layout, rows: Sequence[DoubtfulRow]) -> dict[str, list[int | str]]:
    lines: list[int | str] = []
    for row in rows:
        if row.stands_for_many and row.label is not None:
            lines.append(row.cells[row.label].strip())
        else:
            lines.append(layout.source_line(row.line))
    return {"skip_lines": lines}


def _malformed_rows(reading: FileReading) -> Doubt:
    keeping = "to read their cells where they stand, without any extra ones"
    readings = (
        Reading("to leave them out", {"malformed_rows": "drop"}),
        Reading(keeping, {"malformed_rows": "keep"}, is_current=True),
    )
    # A lost or an extra delimiter moves every cell after it.
    shifted = reading.layout.columns[1:] if reading.scan.has_shifted_cells else ()
    fact = malformed_fact(reading, "may have cells under the wrong names")
    return Doubt("shifted_cells", fact, readings, always_asks=shifted)


def _labels_once(names: list[str]) -> Doubt:
    quoted = listed([f'"{name}"' for name in names])
    readings = (
        Reading("if they belong to the label above", {"fill_down": names}),
        Reading("if they are just empty", {"fill_down": []}, is_current=True),
    )
    fact = f"{quoted} seems to name each group only on its first row, with empty cells below"
    return Doubt("labels_once", fact, readings, columns=tuple(names), use=Use.KEY)
