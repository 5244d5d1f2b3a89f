import hashlib

import pytest

from mcp_host import ToolError
from mcp_host_csv import plugin

FIRST = [{"column": "id", "operator": "=", "value": 1}]


@pytest.fixture
def edit(call, write, tmp_path):
    """Apply a tool to these bytes for real, and return the bytes that it wrote."""

    def run(tool, content, **arguments):
        path = write(content)
        before = (tmp_path / path).read_bytes()
        run.result = call(tool, path=path, dry_run=False, overwrite=True, **arguments)
        run.warnings = " ".join(run.result["warnings"])
        written = (tmp_path / run.result["output_file"]).read_bytes()
        assert run.result["sha256"] == hashlib.sha256(written).hexdigest()
        assert (tmp_path / path).read_bytes() == before
        return written if isinstance(content, bytes) else written.decode()

    return run


def test_update_and_delete_default_to_a_dry_run(call, sales, tmp_path):
    update = call("update_rows", path=sales, match=FIRST, set={"region": "West", "code": "007"})
    assert update == {
        "matched_rows": 1,
        "changed_rows": 1,
        "changes": [
            {"row_number": 2, "column": "region", "old_value": "North", "new_value": "West"}
        ],
        "changes_truncated": False,
        "output_file": "output/sales-updated.csv",
        "file_written": False,
        "warnings": [],
    }
    delete = call("delete_rows", path=sales, match=FIRST)
    assert (delete["matched_rows"], delete["row_count"], delete["file_written"]) == (1, 4, False)
    assert (delete["output_file"], delete["sample_rows"][0]["id"]) == (
        "output/sales-filtered.csv",
        "1",
    )
    assert [file.name for file in tmp_path.iterdir()] == ["sales.csv"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("id,v,d\n1,a,-4.50\n2,b,+1\n", "id,v,d\n1,new,-4.50\n2,b,+1\n"),
        ('"id","v"\r\n"1","a"\r\n"2","b"', '"id","v"\r\n"1","new"\r\n"2","b"'),
        ('v,id,w\r\n,1,"x\n""y"""\n\n,2,5" nail\r', 'v,id,w\r\nnew,1,"x\n""y"""\n\n,2,5" nail\r'),
        ("sep=;\nTitle\n\nid;v;w;\n1;a;b;\n;;;\n", "sep=;\nTitle\n\nid;v;w;\n1;new;b;\n;;;\n"),
        ('id, v, w\n1, a, "p, q"\n', 'id, v, w\n1, new, "p, q"\n'),
        ('id,w,v\n1,"a\\",b",c\n', 'id,w,v\n1,"a\\",b",new\n'),
    ],
)
def test_update_changes_one_cell_and_no_other_byte(edit, before, after):
    assert edit("update_rows", before, match=FIRST, set={"v": "new"}) == after


@pytest.mark.parametrize(
    ("mark", "codec"), [("\ufeff", "utf-8"), ("\ufeff", "utf-16-be"), ("", "cp1252")]
)
def test_the_encoding_and_its_mark_stay(edit, mark, codec):
    written = edit(
        "update_rows", f"{mark}id,v\n1,a\n2,ü\n".encode(codec), match=FIRST, set={"v": '€ "5",x'}
    )
    assert written == f'{mark}id,v\n1,"€ ""5"",x"\n2,ü\n'.encode(codec)


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_value_that_the_encoding_cannot_hold_is_refused(call, write, tmp_path, dry_run):
    path = write("id,v\n1,ü\n".encode("cp1252"))
    with pytest.raises(ToolError, match='"Ж" cannot be written in windows-1252'):
        call("update_rows", path=path, match=FIRST, set={"v": "Ж"}, dry_run=dry_run)
    assert [file.name for file in tmp_path.iterdir()] == [path]


def test_malformed_rows_stay_even_when_they_match(edit, either_storage):
    text = "id,v\n1,a\n1,b,extra\n2,c\n1\n1,d\n"
    kept = {"malformed_rows": "keep"}
    assert edit("delete_rows", text, match=FIRST, options=kept) == "id,v\n1,b,extra\n2,c\n1\n"
    assert "2 malformed row(s) matched too" in edit.warnings


def test_an_edit_finds_its_row_far_into_a_file(edit, either_storage):
    lines = [
        "id,v\n",
        *(f'{n},"line\nbreak"\n' + "\n" * (n % 7 == 0) for n in range(40_000, 0, -1)),
    ]
    text = "".join(lines)
    assert edit("update_rows", text, match=FIRST, set={"v": "x"}) == "".join(lines[:-1]) + '1,"x"\n'
    assert edit.result["changes"][0]["row_number"] == text.count("\n") - 1


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        ('"id","v"\r\n"1","a"', '"id","v"\r\n"1","a"\r\n"2","2.5"\r\n', {}),
        ("id;v\n1;1,5\n", "id;v\n1;1,5\n2;2,5\n", {}),
        ("id,v", "id,v\n2,2.5\n", {}),
        ("id,v\n1,1\nTotal,1\n", "id,v\n1,1\n2,2.5\nTotal,1\n", {"skip_footer_rows": 1}),
    ],
)
def test_appended_rows_are_written_as_the_file_writes_its_own(edit, before, after, options):
    assert edit("append_rows", before, rows=[{"v": 2.5, "id": 2}], options=options) == after


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rows": [{"id": "2"}]}, "lacks v"),
        ({"rows": [{"id": "2", "v": "", "w": ""}]}, 'No column "w"'),
        ({"rows": [{"id": "2.5", "v": ""}], "column_types": {"id": "integer"}}, "does not fit"),
        ({"rows": [{"id": 2, "v": ""}], "output_file": "data.csv"}, "overwrite=true"),
        ({"rows": [{"id": 2, "v": ""}], "output_file": "data.txt"}, "must end in .csv"),
        ({"rows": [{"id": 2, "v": ""}], "output_file": "../data.csv"}, "outside"),
    ],
)
def test_a_refused_append_leaves_nothing(call, write, tmp_path, arguments, message):
    with pytest.raises(ToolError, match=message):
        call("append_rows", path=write("id,v\n1,a\n"), **arguments)
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("data.csv", "id,v\n1,a\n")]


def test_rows_that_an_unclosed_quote_would_swallow_are_not_acknowledged(call, write):
    with pytest.raises(ToolError, match="unclosed quote"):
        call("append_rows", path=write('id,v\n1,a\n2,"b\n'), rows=[{"id": 3, "v": "c"}])


def test_formula_policy(call, tmp_path):
    def create(cells, **arguments):
        rows = [{"@a": cell} for cell in cells]
        result = call(
            "create_csv",
            output_file="f.csv",
            columns=["@a"],
            rows=rows,
            overwrite=True,
            **arguments,
        )
        return (tmp_path / "f.csv").read_text().split("\n")[:-1], " ".join(result["warnings"])

    lines, warnings = create(["=1+1", " @x", "-2+3", "-", -4.5, "-4.50"])
    assert lines == ["'@a", "'=1+1", "' @x", "'-2+3", "-", "-4.5", "-4.50"]
    assert "4 cell(s) got a leading apostrophe" in warnings
    assert create(["=1"], spreadsheet_formula_policy="preserve") == (["@a", "=1"], "")
    with pytest.raises(ToolError, match="would be run as a formula"):
        create([], spreadsheet_formula_policy="reject")


def test_the_policy_spares_numbers_and_cells_from_the_source(edit):
    text = "id,n,v\n1,5,=OLD()\n2,-6,=KEPT()\n"
    assert (
        edit("update_rows", text, match=FIRST, set={"n": "-7", "v": "-7"})
        == "id,n,v\n1,-7,-7\n2,-6,=KEPT()\n"
    )
    assert "1 formula-like cell(s) were left as they are" in edit.warnings


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, b'a,b\n1.5,"x,\r""y"""\n"",\n'),
        (
            {"delimiter": "semicolon", "decimal_separator": ",", "encoding": "utf-8-sig"},
            b'\xef\xbb\xbfa;b\n1,5;"x,\r""y"""\n"";\n',
        ),
    ],
)
def test_create(call, tmp_path, options, expected):
    rows = [{"a": 1.5, "b": 'x,\r"y"'}, {"a": None, "b": ""}]
    assert (
        call("create_csv", output_file="n/t.csv", columns=["a", "b"], rows=rows, options=options)[
            "row_count"
        ]
        == 2
    )
    assert (tmp_path / "n/t.csv").read_bytes() == expected


def test_clean_applies_its_operations_in_order(edit):
    operations = [
        {"operation": "trim_whitespace"},
        {"operation": "rename", "columns": ["nm"], "value": "name"},
        {"operation": "uppercase", "columns": ["name"]},
        {"operation": "drop_duplicates", "columns": ["name"]},
        {"operation": "replace", "columns": ["name"], "find": "BO", "value": "whole cells only"},
        {"operation": "replace", "columns": ["n"], "find": " kg", "value": "", "substring": True},
        {"operation": "fill", "columns": ["n"], "value": -1},
        {"operation": "drop_duplicates", "columns": ["n"]},
    ]
    text = '"nm",n\r\n ann ,1 kg\r\n"Bob",\r\nANN,3\r\nbad\r\n =x,4\r\ncy,1\r\n'
    assert (
        edit("clean_csv", text, operations=operations)
        == '"name",n\r\nANN,1\r\n"BOB",-1\r\nbad\r\n\'=X,4\r\n'
    )
    counts = [edit.result[key] for key in ("input_rows", "output_rows", "removed_duplicates")]
    assert (counts, edit.result["output_file"]) == ([6, 4, 2], "output/data-clean.csv")


@pytest.mark.parametrize(
    ("join_type", "rows"),
    [
        ("inner", "1,a,p 1,a,q"),
        ("left", "1,a,p 1,a,q 02,b, ,c,"),
        ("right", "2,,o 1,a,p 1,a,q ,,r"),
        ("outer", "1,a,p 1,a,q 02,b, ,c, 2,,o ,,r"),
    ],
)
def test_joins(call, write, tmp_path, join_type, rows):
    files = [
        write("id,v\n1,a\n02,b\n,c\n", "l.csv"),
        write("v\tid\no\t2\np\t1\nq\t1\nr\t\n", "r.tsv"),
    ]
    result = call(
        "merge_csv",
        files=files,
        mode="join",
        left_key="id",
        right_key="id",
        join_type=join_type,
        output_file="j.csv",
    )
    assert (tmp_path / "j.csv").read_text().split() == ["id,v_left,v_right", *rows.split()]
    assert "2 row(s) of l.csv had no match" in result["warnings"][0]


def test_concatenation_aligns_columns_and_refuses_what_would_be_misread(call, write, tmp_path):
    def stack(other, **more):
        files = [write("a,b\n1.5,x\n", "one.csv"), write(other, "two.csv")]
        call(
            "merge_csv",
            files=files,
            mode="concatenate",
            output_file="all.csv",
            overwrite=True,
            **more,
        )
        return (tmp_path / "all.csv").read_text()

    assert stack("b;a\ny;2\n") == "a,b\n1.5,x\n2,y\n"
    with pytest.raises(ToolError, match="differ in the columns b, c"):
        stack("a,c\n1,y\n")
    with pytest.raises(ToolError, match=r"as 12.5 in one.csv and as 12,5 in two.csv"):
        stack("a;b\n2,5;y\n")
    assert stack("a;b\n2,5;y\n", column_types={"a": "string"}) == 'a,b\n1.5,x\n"2,5",y\n'


def test_read_only_hides_the_writers_and_refuses_output_file(serve, sales):
    session = serve(plugin, settings={"host.read_only": True})
    assert not {
        "create_csv",
        "append_rows",
        "update_rows",
        "delete_rows",
        "clean_csv",
        "merge_csv",
    } & set(session.tools())
    assert session.call("query_csv", path=sales)["matched_rows"] == 5
    with pytest.raises(ToolError, match="read-only"):
        session.call("query_csv", path=sales, output_file="x.csv")


@pytest.mark.parametrize(
    ("old", "new"), [("1,234", 2.5), ("1,234", "2.5"), ("03/04/2024", "04/25/2024")]
)
def test_no_new_cell_settles_what_ambiguous_ones_mean(call, write, old, new):
    with pytest.raises(ToolError, match="ambiguous"):
        call("append_rows", path=write(f"k;v\na;{old}\n"), rows=[{"k": "b", "v": new}])


def test_stacking_thousands_on_decimal_commas_is_refused(call, write):
    files = [write('k,x\na,"1,250"\n', "us.csv"), write("k;x\nc;1,5\n", "de.csv")]
    with pytest.raises(ToolError, match="would be misread"):
        call("merge_csv", files=files, mode="concatenate", output_file="all.csv")


def test_a_typed_table_keeps_its_spaces_until_it_is_trimmed(edit):
    text = 'id, v\n1, "a, b"\n'
    assert edit("append_rows", text, rows=[{"id": 2, "v": "c"}]) == f"{text}2, c\n"
    assert (
        edit("clean_csv", text, operations=[{"operation": "trim_whitespace"}]) == 'id,v\n1,"a, b"\n'
    )


def test_a_single_column_quotes_whatever_could_be_a_delimiter(edit):
    assert edit("append_rows", "tags\nx\n", rows=[{"tags": "a;b"}]) == 'tags\nx\n"a;b"\n'


def test_a_blank_line_that_counts_as_a_row_can_be_filled(edit):
    empty = [{"column": "k", "operator": "is_null"}]
    assert (
        edit(
            "update_rows",
            "k,x\na,1\n\n",
            match=empty,
            set={"x": 5},
            options={"skip_blank_rows": False},
        )
        == "k,x\na,1\n,5\n"
    )
