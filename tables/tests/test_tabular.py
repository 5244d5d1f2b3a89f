import csv
from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mcp_host import Cache, ToolError, tabular
from mcp_host.tabular.delimited import encodings

ROWS = [["1", "Zoë", "2.5"], ["2", "a b", "3"]]
NAMES = ("id", "name", "n")


@pytest.fixture
def load(tmp_path, tmp_path_factory):
    cache = Cache(tmp_path_factory.mktemp("cache"))

    def read(content, name="t.csv", limits=None, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tabular.load(tmp_path / name, cache, tabular.Options(**options), limits)

    return read


def rows_of(table):
    """The rows, which the plain file must have too."""
    rows = [row for batch in tabular.batches(table.layout) for row in batch.rows]
    with table.plain_file.open(encoding="utf-8", newline="") as plain:
        assert list(csv.reader(plain, strict=True)) == [list(table.layout.columns), *rows]
    assert table.row_count == len(rows)
    return rows


CLEAN = "id,name,n\n1,Zoë,2.5\n2,a b,3\n"


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", delimiter) for delimiter in ";\t|"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r")),
        *(
            CLEAN.encode(codec)
            for codec in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
        ),
        CLEAN.replace("\n", "\r\n", 1),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        "id,name,n\n1,Zoë,2.5,\n2,a b,3,\n",
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\n\n" + CLEAN,
        "Sales report\n" + CLEAN,
        "Sales, all regions\n\n" + CLEAN.replace(",", ";"),
        "Sales report,,\n,,\n" + CLEAN,
        "Exported,2024-01-31\nBy,Ann\n\n" + CLEAN,
        "# made by a tool, version 2\n# do not edit\n" + CLEAN,
        "# made by a tool\n# by: Ann, Bo\n" + CLEAN,
        "Who,,Size\n" + CLEAN,
        CLEAN.replace("id,name", "id ,name "),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(load, content):
    table = load(content)
    assert (table.layout.columns, rows_of(table), table.malformed_count) == (NAMES, ROWS, 0)


def test_a_plain_file_is_not_copied(load):
    table = load('id,name,n\r\n1,"x,\n""y""",2\r\n')
    assert table.plain_file == table.layout.path
    assert rows_of(table) == [["1", 'x,\n"y"', "2"]]


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        (",name,\n0,a,b\n1,c,d\n", ("column_1", "name", "column_3"), 2),
        ("a,a,A,a_2\n1,2,3,4\n", ("a", "a_3", "A", "a_2"), 1),
        ("2022,2023,2024\n1,2,3\n", ("2022", "2023", "2024"), 1),
        ("Title\nland,2022,2023\nA,1,2\nB,3,4\n", ("land", "2022", "2023"), 2),
        ("note\nfine\nx; y\nalso fine\n", ("note",), 3),
        ("price\n1,5\n2,25\n3\n", ("price",), 3),
        ("a,b\n'x','y'\n5\" nail,z\n", ("a", "b"), 2),
        ("name,\nann,x\nbob,y\n", ("name", "column_2"), 2),
        ("a;b\n1,5;2,5\n3,5;4,5\n", ("a", "b"), 2),
        ("a,b", ("a", "b"), 0),
        ("name,score\r\r\nAl,absent\r\r\nBo,3\r\r\nCy,4\r\r\nDi,5\r\r\n", ("name", "score"), 4),
        (",a,b\nx,high,high\ny,1,2\nz,3,4\n", ("column_1", "a", "b"), 3),
        ("Sales,,\n,a,b\n0,1,2\n1,3,4\n", ("column_1", "a", "b"), 2),
        ("Sales,,\nland,2024-01,2024-02\nN,1,2\n", ("land", "2024-01", "2024-02"), 1),
        ("x\n1,5 €\nNA\n2,5 €\n", ("x",), 3),
        ("name\nSmith, J\nDoe, A\nRoe\n", ("name",), 3),
        ("Title\nname, n\nAl, 1\nBo, 2\n", ("name", "n"), 2),
    ],
)
def test_odd_headers_lose_no_row(load, content, columns, rows):
    table = load(content)
    assert (table.layout.columns, len(rows_of(table)), table.malformed_count) == (columns, rows, 0)


def test_each_inference_can_be_overridden(load):
    text = "Title\na, b\n1, 2\n\n3, 4\n"
    assert rows_of(load(text, trim_spaces=False, skip_blank_rows=False)) == [
        ["1", " 2"],
        ["", ""],
        ["3", " 4"],
    ]
    assert load(text, skip_rows=2).layout.columns == ("1", "2")
    assert load(text, skip_rows=0, delimiter="pipe").row_count == 3
    assert rows_of(
        load("1;'a;b'\n", header_mode="none", quotechar="'", column_names=["x", "y"])
    ) == [["1", "a;b"]]
    assert rows_of(load("a\nпривет\n".encode("cp1251"), encoding="windows-1251")) == [["привет"]]
    assert "привет" in str(load("a\nпривет мир\n".encode("cp1251")).doubts[0])
    assert 'header_mode="none"' in str(load("1.5,x\n2.5,y\n3.5,z\n").doubts[0])


def test_malformed_rows_are_kept_and_located(load):
    table = load('a,b\n1,"two\nlines"\n2\n3,x,spare\n4,"oops\n5,"q"\n6,y\n7,"open\n8,z\n')
    assert [line for line, _ in table.malformed] == [4, 5, 6, 9]
    assert [row[0] for row in rows_of(table)] == ["1", "2", "3", "4", "6", "7"]
    assert 'left out: "spare"' in str(table.doubts[0])
    assert "joins it with the next 1 line(s)" in str(table.doubts[0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04rest", "Excel workbook"),
        (b"DUCK" + bytes(99), "binary data"),
        ("a\né\nü\n".encode() + b"\xe9\n", "Line 4 of t.csv is not utf-8 text"),
        ("a\nb".encode("utf-16")[:-1], "is not utf-16 text"),
    ],
)
def test_what_is_not_text_is_refused_with_the_cause(load, content, message):
    with pytest.raises(ToolError, match=message):
        load(content)


def test_a_quote_that_never_closes_is_refused_without_holding_the_file(load):
    with pytest.raises(ToolError, match=r"line 102 .* never closes"):
        load(
            "a,b\n" + "1,2\n" * 100 + '1,"x\n' + "some text,y\n" * 500_000,
            limits=tabular.Limits(max_field_length=100),
        )


@pytest.mark.parametrize(
    ("cells", "kind", "last"),
    [
        (["1", "NA", "-20"], "integer", Decimal(-20)),
        (["1", "1.234,5"], "decimal", Decimal("1234.5")),
        (["1.5", "1,234"], "decimal", Decimal(1234)),
        (["0,123"], "decimal", Decimal("0.123")),
        (["1'234.5", "12,34,567.00"], "decimal", Decimal(1234567)),
        (["12%", "7.5%"], "decimal", Decimal("0.075")),
        (["71", "0071"], "string", "0071"),
        (["1" * 40], "string", "1" * 40),
        (["1", "2", "x"], "string", None),
        (["+4917012345", "+14155550100"], "string", "+14155550100"),
        (["-5", "+14155550"], "integer", Decimal(14155550)),
        (["NA", "US"], "string", "US"),
        (["True", "FALSE"], "boolean", False),
        (["1/25/2024", "2/3/2024 1:05 PM"], "date", datetime(2024, 2, 3, 13, 5)),
        (["1/25/2024 9:05 am"], "date", datetime(2024, 1, 25, 9, 5)),
        (["2024-01-06 10:00:00.5+02"], "date", datetime(2024, 1, 6, 8, 0, 0, 500_000)),
        (["03.04.2024"], "date", datetime(2024, 4, 3)),
        (["1 May 2024", "3 March 2024"], "date", datetime(2024, 3, 3)),
        (["25/01/24"], "date", datetime(2024, 1, 25)),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "string", None),
        (["", ""], "unknown", None),
    ],
)
def test_a_column_is_judged_on_all_its_cells(load, cells, kind, last):
    column = load("k;v\n" + "".join(f"x;{cell}\n" for cell in cells)).column("v")
    assert (column.kind, column.parse(cells[-1]), column.rival) == (kind, last, None)


def test_a_code_that_could_be_a_power_of_ten_stays_a_code(load):
    table = load("code,size\n100,1.5e3\n2E3,1e-7\n")
    assert [column.kind for column in table.columns] == ["string", "decimal"]


def test_an_ambiguous_column_follows_its_neighbours_or_stays_ambiguous(load):
    assert load("a;b\n03/04/2024;1,234\n").column("a").rival
    assert load("a;b\n03/04/2024;1,234\n").column("b").rival
    table = load("a;b;c;d\n03/04/2024;1,234;01/25/2024;0,5\n")
    assert table.column("a").parse("03/04/2024") == datetime(2024, 3, 4)
    assert table.column("b").parse("1,234") == Decimal("1.234")
    assert "like the other dates" in str(table.column("a").notes[0])


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.text('aé,"\r\n ', max_size=40), st.integers(1, 9))
def test_any_text_splits_as_python_splits_it_wherever_the_reads_end(
    tmp_path, monkeypatch, body, size
):
    (tmp_path / "t.csv").write_bytes(f"x,y\n{body}".encode())
    told = tabular.Options(delimiter=",", skip_rows=0, trim_spaces=False)
    layout = tabular.detect(tmp_path / "t.csv", told)
    with monkeypatch.context() as patched:
        patched.setattr(encodings, "_CHUNK_BYTES", size)
        records = [record for batch in tabular.batches(layout) for record in batch.records]
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as stream:
        expected = list(csv.reader(stream))[1:]
    assert "".join(record.text for record in records) == body
    for record, cells in zip(records, expected, strict=True):
        assert record.cells == [*cells, "", ""][:2] or not (record.cells or "".join(cells).strip())


@pytest.mark.parametrize(
    ("codec", "name", "city"),
    [
        ("cp1251", "windows-1251", "Київ"),
        ("cp932", "cp932", "東京"),
        ("cp1252", "windows-1252", "Köln"),
    ],
)
def test_the_users_own_legacy_encoding_is_found_and_shown(tmp_path, codec, name, city):
    (tmp_path / "t.csv").write_bytes(f"BMI,city\n1,{city}\n".encode(codec))
    layout = tabular.detect(tmp_path / "t.csv", limits=tabular.Limits(legacy_encodings=(codec,)))
    assert layout.encoding.name == name
    assert [batch.rows for batch in tabular.batches(layout)] == [[["1", city]]]
    assert city in str(layout.notes[0])


def test_a_byte_that_windows_1252_lacks_is_read_as_latin_1_however_late(load):
    table = load(b"a,b\n" + b"1,caf\xe9\n" * 60_000 + b"2,x\x81\n")
    assert (table.layout.encoding.name, rows_of(table)[-1]) == ("latin-1", ["2", "x\x81"])
