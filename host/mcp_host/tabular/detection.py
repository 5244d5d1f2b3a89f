"""Working out a file's layout from its start."""

import re
from pathlib import Path

from mcp_host.errors import ToolError
from mcp_host.tabular.dialects import SEP_LINE, detect_dialect, split_lines
from mcp_host.tabular.encodings import Encoding, detect_encoding, read_text
from mcp_host.tabular.headers import find_header, looks_like_data, unique_names
from mcp_host.tabular.layout import Layout
from mcp_host.tabular.options import Limits, Options

_HEAD_BYTES = 1 << 16
_SAMPLE_ROWS = 200


def detect(
    path: Path, options: Options | None = None, limits: Limits | None = None, *, whole: bool = False
) -> Layout:
    """Work out a file's layout from its start. With `whole`, all its bytes decide the encoding."""
    options, limits = options or Options(), limits or Limits()
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    encoding = detect_encoding(path, head, options.encoding, limits.legacy_encodings, whole=whole)
    sample = _sample(path, encoding, options, limits)
    dialect, notes = detect_dialect(sample, path.suffix, options)
    lines = split_lines(sample)

    skipped = int(bool(SEP_LINE.match(sample))) if options.skip_rows is None else options.skip_rows
    reader = dialect.reader(lines[skipped:])
    rows, ends = [], [skipped]
    for row, _ in zip(reader, range(_SAMPLE_ROWS), strict=False):
        rows.append(row)
        ends.append(skipped + reader.line_num)
    has_header = options.header_mode == "first_row"
    top = next((at for at, row in enumerate(rows) if "".join(row).strip()), len(rows))
    if has_header and options.skip_rows is None and top < len(rows):
        top = find_header(rows)
    if titles := [row for row in rows[:top] if "".join(row).strip()]:
        notes.append(
            f"The header was taken from line {ends[top] + 1}, skipping the title above it "
            f'("{" ".join(titles[0]).strip()[:60]}"); options.skip_rows overrides this.'
        )
    has_header = has_header and top < len(rows)
    header = rows[top] if has_header else []
    body = [row for row in rows[top + has_header :] if "".join(row).strip()]
    columns, width = _columns(header, body, options, notes)
    if len(columns) > limits.max_columns:
        raise limits.refusal(f"{path.name} has {len(columns):,} columns", "max_columns")
    if not columns:
        notes.append(f"{path.name} is empty.")
    first_line = ends[top + has_header] + 1
    newline = re.search(r"(\r\n|\r|\n)\Z", "".join(lines[: max(first_line - 1, 1)]))
    layout = Layout(
        path=path,
        encoding=encoding,
        dialect=dialect,
        newline=newline[0] if newline else "\n",
        columns=tuple(columns),
        header=tuple(header),
        width=width,
        skipped_lines=ends[top],
        first_line=first_line,
        skip_blank_rows=options.skip_blank_rows,
        limits=limits,
        notes=tuple(note for note in (encoding.note, *notes) if note),
    )
    return layout.without_footer(options.skip_footer_rows) if options.skip_footer_rows else layout


def _sample(path: Path, encoding: Encoding, options: Options, limits: Limits) -> str:
    """Whole lines from the start: a few dozen at least, unless they are enormous."""
    pieces, size, line_ends = [], 0, 0
    for text, _ in read_text(path, encoding):
        pieces.append(text)
        size += len(text)
        line_ends += max(text.count("\n"), text.count("\r"))
        wanted = line_ends > (options.skip_rows or 0) + 30 and size >= _HEAD_BYTES // 2
        if text and (wanted or size > limits.max_field_length + (1 << 22)):
            if not line_ends:
                raise limits.refusal(
                    f"The first line of {path.name} is too long", "max_field_length"
                )
            return "".join(split_lines("".join(pieces))[:-1])
    return "".join(pieces)


def _columns(
    header: list[str], body: list[list[str]], options: Options, notes: list[str]
) -> tuple[list[str], int]:
    """The names, and how many cells a row has."""
    if header:
        cells, width = list(header), len(header)
        if body and all(len(row) == width + 1 and not row[-1].strip() for row in body):
            width += 1
        # A delimiter at the end of every line makes no column.
        while not cells[-1].strip() and not any("".join(r[len(cells) - 1 :]).strip() for r in body):
            cells.pop()
        if looks_like_data(header, body) and not options.column_names:
            notes.append('The header looks like data. If it is, pass options.header_mode="none".')
    else:
        sizes = [len(row) for row in body]
        width = max(sizes, key=lambda size: (sizes.count(size), size), default=0)
        cells = [f"column_{number}" for number in range(1, width + 1)]
    if options.column_names:
        if cells and not len(cells) <= len(options.column_names) <= width:
            raise ToolError(
                f"options.column_names has {len(options.column_names)} names, "
                f"but the file has {len(cells)} columns."
            )
        cells = options.column_names
    names, renamed = unique_names(cells)
    if renamed:
        notes.append(
            f"Empty or repeated headers were given names: {', '.join(renamed[:10])}; "
            "options.column_names overrides this."
        )
    return names, max(width, len(names))
