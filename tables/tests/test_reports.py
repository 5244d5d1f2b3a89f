"""What is not data in a report is left out and named, and nothing else is."""

import csv
import re
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from mcp_host import Cache, tabular


@pytest.fixture
def load(tmp_path, tmp_path_factory):
    cache = Cache(tmp_path_factory.mktemp("cache"))

    def read(text, name="t.csv", **options):
        (tmp_path / name).write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8", newline="")
        return tabular.load(tmp_path / name, cache, tabular.Options(**options))

    return read


def doubts(table):
    return [doubt.code for doubt in table.row_doubts]


def rows_of(table):
    """The data, which the plain file must have too. The public calls must still cover the file."""
    rows = [row for batch in table.batches() for row in batch.rows]
    with table.plain_file.open(encoding="utf-8", newline="") as plain:
        assert list(csv.reader(plain, strict=True))[1:] == rows
    title, header, footer = tabular.margins(table.layout)
    body = "".join(batch.text for batch in tabular.batches(table.layout))
    assert (title + header + body + footer).encode() == table.layout.path.read_bytes()
    assert table.row_count == len(rows)
    return rows


def codes(table):
    return [warning.code for warning in table.warnings if warning.code != "blank_rows"]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("k,n / a,1 / b,2 / Total,3", [4]),
        ("r,p,n / E,a,10 / E,b,20 / E Total,,30 / W,c,5 / W Total,,5 / Grand Total,,35", [4, 6, 7]),
        ("r,p,n / E,a,10 / E,b,20 / E,Subtotal,30 / W,c,5 / W,d,6 / W,Subtotal,11", [4, 7]),
        ("r,p,n / E,a,10 / E,b,20 / E,,30 / W,c,5 / W,d,6 / W,,11 / ,,41", [4, 7, 8]),
        ("r,p,n / N,x,7 / E,a,10 / E,b,20 / E Total,,30 / Total,,37", [5, 6]),
        ("Ort;Betrag / Ulm;1.010,50 / Hof;20 / Gesamtergebnis;1.030,50", [4]),
        ("k,n / a,10 / b,20 / c,5 / ,35", [5]),
        ("year,n / 2023,10 / 2024,20 / ,30", [4]),
        ("day,n / 2024-01-01,4 / 2024-01-02,5 /  / TOTAL:,9", [5]),
        ("k,n / a,$1.50 / b,($0.25) / 合計,$1.25", [4]),
        ("k,share / a,33.3 / b,33.3 / c,33.3 / Total,100.0", [5]),
        ("k,n / a,100.4 / b,200.3 / Итого,301", [4]),
        ("k,n,price / a,1,2.50 / b,3,3.50 / Total,4,3.00", [4]),
        ("k,cost,sales,margin / a,1,2,50% / b,3,4,25% / Total,4,6,33%", [4]),
        ("year,k,n / 2024,a,1 / 2024,b,2 / 2024,Total,3", [4]),
        ("k,worked / a,20:30 / b,10:45 / Total,31:15", [4]),
        ("land,n / Total,9 / a,4 / b,5", [2]),
    ],
)
def test_a_marked_row_that_adds_up_is_a_total(load, text, lines):
    table = load(text)
    everything = rows_of(load(text, totals="keep"))
    assert [total.line for total in table.totals] == lines
    assert rows_of(table) == [
        row for row in everything if row not in [t.cells for t in table.totals]
    ]
    assert codes(table) == ["totals"]
    assert (table.warnings[0].lines, table.warnings[0].option) == (tuple(lines), "totals")
    assert [row for batch in tabular.batches(table.layout) for row in batch.rows] == everything


@pytest.mark.parametrize(
    ("text", "is_marked"),
    [
        ("k,n / a,1 / b,2 / c,3", False),
        ("n,m / 1,1 / 2,2 / 3,3", False),
        ("k,n / a,0 / b,5 / ,5 / c,1", False),
        ("k,n / a,1 / b,2 / ,3 / ,7 / c,4 / ,1", False),
        ("k,note,n / a,x,1 / b,y,2 / c,,3", False),
        ("k,text,n / a,the total is near,1 / b,a sum of parts,2", False),
        ("firm,n / Shell,4 / BP,5 / Total,7", True),
        ("firm,n,m / Shell,4,1 / BP,5,2 / Total,9,8", True),
        ("firm,n / Shell,400 / BP,500 / Total,901.5 / Eni,3", True),
        ("k,n / a,1 / b,2 / c,4 / ,8", True),
        ("k,n / a,1 / b,3 / Average,2", True),
    ],
)
def test_one_sign_alone_leaves_the_row_as_data(load, text, is_marked):
    table = load(text)
    assert len(rows_of(table)) == text.count(" / ")
    assert (codes(table), "doubtful_rows" in doubts(table)) == ([], is_marked)


def test_a_stale_subtotal_does_not_hide_the_others(load):
    table = load("k,n / a,1 / b,2 / A Total,4 / c,5 / d,6 / B Total,11 / Total,14")
    assert [total.line for total in table.totals] == [7, 8]
    assert (codes(table), doubts(table)) == (["totals"], ["doubtful_rows"])


def test_a_total_is_found_at_the_end_of_a_long_file(load):
    rows = "".join(f"p{n % 7},{n}.25 / " for n in range(40_000))
    for label in ("Razem", ""):
        table = load(f"k,n / {rows}{label},{sum(range(40_000)) + 10_000}")
        assert (table.row_count, table.column("n").notation.digits) == (40_000, 5)


def test_the_footer_is_counted_before_any_detection_and_shown(load):
    table = load("k,n / a,1 / b,2 / c,4 / Total,7", skip_footer_rows=2)
    assert rows_of(table) == [["a", "1"], ["b", "2"]]
    assert 'line 4 "c | 4", line 5 "Total | 7"' in str(table.warnings[0])


TABLE = "sku,qty / A,4 / B,6 / C,9"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"# export of 2 May, stores 1, 2 and 3 / {TABLE}", "title"),
        (f"#a,b / # one, two / {TABLE}", "title"),
        (f"Stock, all stores, May 2024, final / {TABLE}", "title"),
        (f"Stock,all,stores /  / {TABLE}", "title"),
        ("sku,qty / ,[pcs] / A,4 / B,6 / C,9", "units"),
        ("sku,qty / -,kg/m² / A,4 / B,6 / C,9", "units"),
        (f"{TABLE} / Source: ONS, 2024", "skipped_rows"),
        (f"{TABLE} /  / * provisional, / Figures are rounded to the nearest ten.,", "skipped_rows"),
        (f"{TABLE} /  / Confidential", "skipped_rows"),
        (f"{TABLE} / (3 rows)", "skipped_rows"),
        (f"```csv / {TABLE} / ```", "skipped_rows"),
        ("sku,qty / A,4 / sku,qty / B,6 /  / sku,qty / C,9", "skipped_rows"),
        (f"{TABLE} /  / city,people,area / Ulm,5,3 / Hof,2,1", "more_tables"),
        (f"{TABLE} /  / Targets / region,target / N,5", "more_tables"),
        (f"{TABLE} /  / store,staff / N,5 / S,6 / E,7", "more_tables"),
        (f"Stock /  / a,b,c,d / x,1,2,3 / y,1,2,3 /  /  / {TABLE}", "more_tables"),
    ],
)
def test_what_surrounds_the_table_is_left_out_and_named(load, text, code):
    table = load(text)
    assert (table.layout.columns, table.column("qty").kind) == (("sku", "qty"), "integer")
    assert rows_of(table) == [["A", "4"], ["B", "6"], ["C", "9"]]
    assert code in codes(table)


def test_the_other_tables_are_listed_with_references(load):
    text = f"{TABLE} /  / city,people,area / Ulm,5,3 /  / Staff / name,age / Al,30 / Bo,40"
    [notice] = load(text).warnings
    areas = re.findall(r"t\.csv#(\w+:\w+)", str(notice))
    assert areas == ["A9:B12", "A6:C7"]


@pytest.mark.parametrize(
    "text",
    [
        "colour,n / #fff,1 / #000,2",
        "#,name / #1,a / #2,b",
        "#id,qty / 1,2 / 3,4",
        "name,n / Al,1 / Bo,2 / Carol,",
        "name,n / Al,1 / Bo,2 /  / Mary Ann,",
        "name,n / Al,1 /  / Bo,2 /  /  / Cy,3",
        "name,n / Al,1 / Di,4 /  / Bo,pending / Cy,3",
        "name,n / Al,pending / Bo,2 / Cy,3 / Di,4",
        "name,city / Al,Ulm /  / Bo,Hof / Cy,Jena",
        "note / Source: a / Note: b",
    ],
)
def test_rows_that_only_resemble_such_things_stay(load, text):
    table = load(text)
    assert len(rows_of(table)) == len([line for line in text.split(" / ")[1:] if line])
    assert codes(table) == []


def test_notes_can_be_kept(load):
    assert len(rows_of(load(f"{TABLE} / Source: ONS,", notes="keep"))) == 4


@pytest.mark.parametrize(
    ("text", "columns", "first"),
    [
        ("name,qty / a,1,x / b,2,y", ("name", "qty", "column_3"), ["a", "1", "x"]),
        ("name,qty / a,1, / b,2,late / c,3,", ("name", "qty", "column_3"), ["a", "1", ""]),
        ("name,qty / a,1 / b,2,x / c,3,y", ("name", "qty", "column_3"), ["a", "1", ""]),
        (
            '"plot","h" / "1","east",12 / "2","west",15',
            ("column_1", "plot", "h"),
            ["1", "east", "12"],
        ),
        ("mpg,cyl / Fiat,32.4,4 / Volvo,21.4,4", ("column_1", "mpg", "cyl"), ["Fiat", "32.4", "4"]),
    ],
)
def test_a_column_that_rows_regularly_have_is_kept(load, text, columns, first):
    table = load(text)
    assert (table.layout.columns, rows_of(table)[0], table.malformed_count) == (columns, first, 0)
    assert "extra_column" in codes(table) or doubts(table) == ["unnamed_column"]


@pytest.mark.parametrize(
    "text", ["name,qty / a,1 / b,2,x / c,3", "name,qty / a,1 / b,2 / Doe, J,3 / Roe, K,4"]
)
def test_a_ragged_or_shifted_row_is_malformed(load, text):
    assert (load(text).layout.columns, codes(load(text))) == (("name", "qty"), ["malformed"])


@pytest.mark.parametrize("title", ["", "Report,,,, /  / "])
def test_header_rows_are_joined(load, title):
    text = f"{title}Region,Sales,,Costs, / ,Q1,Q2,Q1,Q2 / N,1,2,3,4 / S,5,6,7,8"
    table = load(text, header_rows=2)
    assert table.layout.columns == ("Region", "Sales Q1", "Sales Q2", "Costs Q1", "Costs Q2")
    assert len(rows_of(table)) == 2


@pytest.mark.parametrize(
    ("cells", "kind", "last"),
    [
        (["($800.50)", "$(4.25)", "$+1,250.00"], "decimal", Decimal(1250)),
        (["3 EUR", "-12.50 EUR"], "decimal", Decimal("-12.5")),
        (["CHF 1'200.50"], "decimal", Decimal("1200.5")),
        (["１２", "１，２３４．５"], "decimal", Decimal("1234.5")),
        (["9:05", "12:30 AM", "1:15:20 pm"], "time", timedelta(hours=13, minutes=15, seconds=20)),
        (["7:30:00", "31:15:00"], "duration", timedelta(hours=31, minutes=15)),
        (["2013-01-02", "25/01/2013", "06/01/2013"], "date", datetime(2013, 1, 6)),
        (["25-01-24", "03-02-99"], "date", datetime(1999, 2, 3)),
        (["USD100", "USD200"], "string", "USD200"),
        (["5 EUR", "6 USD"], "string", None),
    ],
)
def test_more_notations_are_read(load, cells, kind, last):
    column = load("k;v / " + " / ".join(f"x;{cell}" for cell in cells)).column("v")
    assert (column.kind, column.parse(cells[-1]), column.rival) == (kind, last, None)


def test_a_short_year_is_from_1950_to_2049_even_in_a_given_format(load):
    for options in ({}, {"date_formats": {"v": ["%Y-%m-%d", "%d-%m-%y"]}}):
        column = load("v / 25-01-24 / 13-02-57 / 2024-03-01", **options).column("v")
        assert (column.kind, column.unreadable_cells) == ("date", 0)
        assert [column.parse(cell).year for cell in ("25-01-24", "13-02-57")] == [2024, 1957]


def test_the_advice_for_ambiguous_dates_in_two_spellings_keeps_both(load):
    text = "v / 2024-03-01 / 03/04/2024"
    [doubt] = load(text).column("v").doubts
    for reading in doubt.readings:
        assert load(text, **reading.options).column("v").unreadable_cells == 0


@pytest.mark.parametrize(
    ("text", "value", "is_guess"),
    [
        ("day\tn / 31.01.2024\t1.234 / 01.02.2024\t987", 1234, True),
        ("day\tn / 2024-01-31\t1.234", Decimal("1.234"), True),
        ("day\tn / 31.01.2024\t1.234 / 01.02.2024\t0.5", Decimal("1.234"), False),
        ("day,n / 2024-01-31,1.234", Decimal("1.234"), False),
    ],
)
def test_a_point_before_three_digits_follows_the_files_evidence(load, text, value, is_guess):
    column = load(text).column("n")
    assert column.parse("1.234") == value
    assert [note.option for note in column.notes] == (["decimal_separator"] if is_guess else [])


def test_a_point_before_three_digits_beside_dotted_dates_in_a_comma_file_is_a_doubt(load):
    [doubt] = load("day,n / 31.01.2024,1.234").column("n").doubts
    assert doubt.code == "ambiguous"


def test_na_in_text_is_pointed_out_only_where_the_file_uses_it_for_gaps(load):
    many = "DE,1 / " * 50_000
    [note] = load(f"land,n / {many}NA,2 / FR,NA").column("land").key_notes
    assert (note.option, note.value) == ("null_values", ["NA"])
    assert load("land,n / NA,2 / FR,3").column("land").key_notes == ()


def test_users_text_in_a_notice_is_never_reworded(load):
    [warning] = load("options.x {options} / a,b / 1,2").warnings
    worded = tabular.Wording("t", "options.t").word(warning)
    assert '"options.x {options}"; options.t.skip_rows overrides' in str(worded)
