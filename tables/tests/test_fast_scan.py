"""The row pattern and the second process find just what judging every cell finds."""

import csv
import io
import random
from dataclasses import replace

import pytest

from mcp_host import Cache, ToolError, tabular
from mcp_host.tabular.delimited import counting, encodings, file_scan, row_pattern, row_scan

ROWS = 1800
CELLS = {
    "id": lambda r: str(r.randrange(10 ** r.randint(1, 5))),
    "code": lambda r: f"{r.randrange(1000):05}",
    "money": lambda r: f"{r.uniform(-900, 9000):.2f}",
    "free": lambda r: str(round(r.uniform(0, 50), r.randint(0, 4))),
    "thirds": lambda r: f"{r.uniform(1, 900):.3f}",
    "grouped": lambda r: f"{r.randrange(10**7):,}",
    "german": lambda r: f"{r.uniform(0, 9000):_.2f}".replace(".", ",").replace("_", "."),
    "priced": lambda r: f"${r.uniform(0, 900):.2f}",
    "sparse": lambda r: r.choice(["", "NA", "7", "12.5"]),
    "gappy": lambda r: r.choice(["", "", "-", "2024-02-29", "1996-02-29"]),
    "iso": lambda r: f"2024-{r.randint(1, 12):02}-{r.randint(1, 28):02}",
    "moment": lambda r: f"2024-03-{r.randint(1, 31):02}T{r.randrange(24):02}:15:00Z",
    "day": lambda r: f"{r.randint(1, 28)}/{r.randint(1, 12)}/2024",
    "either": lambda r: f"{r.randint(1, 12):02}/{r.randint(1, 12):02}/24",
    "named": lambda r: f"{r.randint(1, 28)} {r.choice(['Jan', 'May', 'Feb'])} 2023",
    "clock": lambda r: f"{r.randrange(24)}:{r.randrange(60):02}",
    "flag": lambda r: r.choice(["true", "FALSE"]),
    "word": lambda r: r.choice(["north", "Zoë", "a b", "x, y", 'say "hi"', "two\nlines"]),
    "plain": lambda r: r.choice(["north", "south", "east"]),
    "empty": lambda r: "",
}
ODD_CELLS = [
    *("", " ", "NA", "n/a", "-", "oops", " pad", "pad ", "e\u0301", "Total", "East Total", "true"),
    *("007", "-0", "1e5", "12E3", "1,5", "1.234", "1,234", "0.123", "12.34567", "€5", "5%", "５"),
    *("123456789012", "2023-02-29", "2024-02-29", "2024-13-01", "0000-01-01", "13/01/2024"),
    *("01/13/2024", "13/01/24", "31 Feb 2023", "2024-01-05 10:00", "25:00", "9:05 PM", "-999"),
    *("1900-02-29", "29/02/23", "a,NA,b", ',"",', "a\rb", "a\r\nb", "\u3000", "ИТОГО", "\0"),
]
ODD_LINES = [
    "",
    "lonely",
    'a "stray" quote',
    '"open',
    "{row}{d}extra",
    "{header}",
    "{blank}",
    "{row}\r",
]


def sample(seed):
    """A table with one odd cell or row somewhere, and the options to read it with."""
    r = random.Random(seed)
    names = r.sample(sorted(CELLS), r.randint(1, 5))
    delimiter, newline = r.choice(",,;\t"), r.choice(["\n", "\r\n"])
    always_quoted = r.random() < 0.2

    def line(cells):
        def quoted(cell):
            needed = always_quoted or set(cell) & {delimiter, '"', "\n", "\r"}
            return '"' + cell.replace('"', '""') + '"' if needed else cell

        return delimiter.join(map(quoted, cells))

    rows = [[CELLS[name](r) for name in names] for _ in range(ROWS)]
    at, column = r.choice([r.randrange(ROWS), ROWS - 1]), r.randrange(len(names))
    if r.random() < 0.15:  # from here on, another notation
        other = CELLS[r.choice(["german", "money", "day", "iso", "grouped"])]
        for row in rows[at:]:
            row[column] = other(r)
    rows[at][column] = r.choice(ODD_CELLS)
    lines = list(map(line, rows))
    if r.random() < 0.35:
        parts = {"row": lines[0], "header": line(names), "blank": delimiter * (len(names) - 1)}
        lines[at] = r.choice(ODD_LINES).format(d=delimiter, **parts)
    text = newline.join([line(names), *lines]) + r.choice([newline, newline, ""])
    nulls = {"null_values": r.choice([["7", "-999"], ["1,234", "NA", ""]])}
    options = r.choice([{}, {}, {}, nulls, {"decimal_separator": ","}])
    return text, tabular.Options(delimiter=delimiter, **options)


def reading(path, cache, options):
    try:
        table = tabular.load(path, Cache(cache), options)
    except ToolError as error:
        return str(error)
    # Words for no value are found in another order, which means nothing.
    columns = [replace(column, missing=sorted(column.missing)) for column in table.columns]
    rows = [row for batch in table.batches() for row in batch.rows]
    plain = tabular.Options(
        delimiter=",", skip_rows=0, trim_spaces=False, escapechar="", notes="keep"
    )
    copied = [
        row
        for batch in tabular.batches(tabular.detect(table.plain_file, plain))
        for row in batch.rows
    ]
    assert (len(rows), copied) == (table.row_count, rows)
    text = "".join(block.text for block in table.blocks())
    return table.layout, columns, table.warnings, table.malformed, table.totals, rows, text


def assert_both_ways_agree(tmp_path, monkeypatch, seed):
    text, options = sample(seed)
    path = tmp_path / "t.csv"
    path.write_bytes(text.encode())
    monkeypatch.setattr(encodings, "_CHUNK_BYTES", 300 + seed * 37 % 3000)
    fast = reading(path, tmp_path / "fast", options)
    monkeypatch.setattr(row_scan, "_WIDEST_PATTERN", 0)
    monkeypatch.setattr(file_scan, "PART_BYTES", 1 << 40)
    assert fast == reading(path, tmp_path / "careful", options)


@pytest.mark.parametrize("seed", range(80))
def test_the_row_pattern_agrees_with_the_careful_reader(tmp_path, monkeypatch, seed):
    assert_both_ways_agree(tmp_path, monkeypatch, seed)


@pytest.mark.parametrize("seed", range(1000, 1010))
def test_so_do_parts_in_other_processes(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(file_scan, "HEAD_BYTES", 500)
    monkeypatch.setattr(file_scan, "PART_BYTES", 1000)
    monkeypatch.setattr(file_scan, "_count_cores", lambda: 3)
    assert_both_ways_agree(tmp_path, monkeypatch, seed)


def test_most_rows_of_a_regular_file_are_only_matched(tmp_path, monkeypatch):
    r, judged = random.Random(1), []
    names = sorted(CELLS.keys() - {"word"})
    rows = ("\t".join(CELLS[name](r) for name in names) for _ in range(20_000))
    (tmp_path / "t.tsv").write_text("\n".join(["\t".join(names), *rows, ""]))
    add_cells = row_scan.Scanner._add_cells
    monkeypatch.setattr(
        row_scan.Scanner,
        "_add_cells",
        lambda self, rows: (judged.extend(rows), add_cells(self, rows)),
    )
    assert tabular.load(tmp_path / "t.tsv", Cache(tmp_path / "cache")).row_count == 20_000
    assert len(judged) < 3000


@pytest.mark.parametrize("seed", range(20))
def test_counting_without_parsing_agrees_with_parsing(seed):
    r, stream = random.Random(seed), io.StringIO(newline="")
    words, texts = ["", "NA", "-"], ["", "a", "a,,b", ',"",', ",NA,", "x\r\ny", '"']
    rows = [
        [r.choice(texts) if at == 2 else r.choice([*words, "7"]) for at in range(5)]
        for _ in range(200)
    ]
    quoting = r.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(stream, quoting=quoting, lineterminator=r.choice(["\n", "\r\n"])).writerows(rows)
    data = stream.getvalue().encode()
    gaps = {at: sum(row[at] in words for row in rows) for at in (0, 1, 3, 4)}
    assert counting.count_cells(data, ",", 5, dict.fromkeys(gaps, words)) == gaps
    assert counting.count_rows(data) == (200, len(data.splitlines()))


def test_a_row_of_empty_quoted_cells_is_still_a_row_in_the_plain_copy(tmp_path):
    (tmp_path / "t.csv").write_bytes(b'a;b\n1;2\n"";""\n\n3;4\n')
    table = tabular.load(tmp_path / "t.csv", Cache(tmp_path / "cache"))
    assert table.plain_file.read_bytes() == b'a,b\r\n1,2\r\n"",""\r\n3,4\r\n'


def test_a_pattern_too_large_to_compile_leaves_the_rows_to_the_careful_reader(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(row_pattern, "_MEMORY_BYTES", 1000)
    assert_both_ways_agree(tmp_path, monkeypatch, seed=0)
    assert not capfd.readouterr().err
