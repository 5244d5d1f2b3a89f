import os
import sys

import pytest

from mcp_host import ToolError


def where(column, operator, value=None):
    return {"column": column, "operator": operator, "value": value}


def column(result, name):
    return [row[name] for row in result["rows"]]


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        (where("amount", "=", 1.1), "4"),
        (where("amount", "=", "1.1"), "4"),
        (where("amount", "=", 1.101), ""),
        (where("amount", "=", ""), "5"),
        (where("amount", "!=", 1.1), "1235"),
        (where("amount", ">", "10"), "1"),
        (where("amount", ">", 2.199), "12"),
        (where("amount", ">=", 2.201), "1"),
        (where("amount", "<", -4.499), "3"),
        (where("amount", "<=", -4.501), ""),
        (where("amount", "<", 1e30), "1234"),
        (where("amount", "between", [1.1, 2.2]), "24"),
        (where("amount", "is_null"), "5"),
        (where("amount", "not_null"), "1234"),
        (where("code", "=", "007"), "15"),
        (where("code", "=", 7), "3"),
        (where("code", ">", 9), "4"),
        (where("region", "in", ["East", "North"]), "134"),
        (where("region", "in", []), ""),
        (where("region", "not_in", ["East", "North"]), "25"),
        (where("region", "contains", "ou"), "25"),
        (where("region", "contains", "%"), ""),
        (where("region", "starts_with", "N"), "13"),
        (where("region", "ends_with", "st"), "4"),
        (where("region", "=", "x' OR '1'='1"), ""),
        (where("REGION", ">", "North"), "25"),
        (where("day", ">=", "2024-02-03"), "235"),
        (where("paid", "=", True), "135"),
        (
            {"any": [where("id", "=", 2), {"all": [where("id", ">", 2), where("code", "=", "7")]}]},
            "23",
        ),
    ],
)
def test_filters(call, sales, condition, ids):
    result = call("query_csv", path=sales, filters=[condition])
    assert "".join(column(result, "id")) == ids
    assert result["matched_rows"] == len(ids)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        (where("amount", "="), "needs one value"),
        (where("amount", "in", 1), "needs a list"),
        (where("amount", "between", [1]), r"\[low, high\]"),
        (where("amount", ">", "much"), "holds numbers"),
        (where("day", ">", 5), "such as 2024-01-31"),
        ({"any": [{"column": "id", "operator": "=", "valu": 1}]}, "valu"),
        ({"any": []}, "A filter is"),
    ],
)
def test_a_filter_that_makes_no_sense_is_explained(call, sales, condition, message):
    with pytest.raises(ToolError, match=message):
        call("query_csv", path=sales, filters=[condition])


def test_sorting_is_by_value_stable_and_puts_empty_cells_last(call, sales, either_storage):
    def ids(*sort, **more):
        return "".join(column(call("query_csv", path=sales, sort=list(sort), **more), "id"))

    assert ids({"column": "amount"}) == "34215"
    assert ids({"column": "amount", "direction": "desc"}) == "12435"
    assert ids({"column": "day", "direction": "desc"}) == "32514"
    assert (
        ids({"column": "region"}, {"column": "id", "direction": "desc"}, offset=1, limit=3) == "315"
    )
    assert call("query_csv", path=sales, offset=9)["matched_rows"] == 5


def test_day_first_dates_follow_one_format_per_column(call, write):
    path = write("when,n\n04/02/2024,1\n28/01/2024,2\n01/03/2024,3\n")
    assert column(call("query_csv", path=path, sort=[{"column": "when"}]), "n") == ["2", "1", "3"]
    for value in ("2024-02-04", "04/02/2024"):
        assert column(call("query_csv", path=path, filters=[where("when", "=", value)]), "n") == [
            "1"
        ]


def test_ambiguous_dates_are_refused_only_when_the_answer_depends_on_them(call, write):
    path = write("when,n\n03/04/2024,1\n04/03/2024,2\n05/05/2023,3\n")
    assert (
        call("query_csv", path=path, filters=[where("when", "<", "2024-01-01")])["matched_rows"]
        == 1
    )
    assert (
        call("query_csv", path=path, filters=[where("when", "=", "03/04/2024")])["matched_rows"]
        == 1
    )
    with pytest.raises(ToolError, match=r"ambiguous. Pass options.date_formats.* for day first"):
        call("query_csv", path=path, sort=[{"column": "when"}])
    told = {"date_formats": {"when": "%d/%m/%Y"}}
    assert column(
        call("query_csv", path=path, sort=[{"column": "when"}], options=told), "n"
    ) == list("321")


def test_a_day_stands_for_the_whole_day_and_zones_are_honoured(call, write):
    path = write(
        "at,n\n2024-01-31T23:30:00+02:00,1\n2024-01-31T22:00:00Z,2\n2024-02-01T01:00:00Z,3\n"
    )
    result = call(
        "query_csv",
        path=path,
        filters=[where("at", "<=", "2024-01-31")],
        sort=[{"column": "at", "direction": "desc"}],
    )
    assert column(result, "n") == ["2", "1"]


def test_one_late_text_makes_a_column_text_and_is_reported(call, write):
    path = write("version\n" + "3.1\n" * 30_000 + "3.10\n3.1.4\n")
    assert call("inspect_csv", path=path)["possible_types"] == {"version": "string"}
    assert (
        call("query_csv", path=path, filters=[where("version", "=", "3.10")])["matched_rows"] == 1
    )
    assert (
        call("query_csv", path=path, filters=[where("version", "=", "3.1.4")])["matched_rows"] == 1
    )
    above_three = {"path": path, "filters": [where("version", ">", 3)], "limit": 1}
    with pytest.raises(ToolError, match="unreadable_cells"):
        call("query_csv", **above_three)
    ranked = call("query_csv", **above_three, options={"unreadable_cells": {"version": "skip"}})
    assert ranked["matched_rows"] == 30_001
    assert '1 cell(s) of "version" are not a number, such as "3.1.4"' in ranked["warnings"][0]


def test_long_identifiers_stay_apart(call, write):
    path = write("id\n123456789012345678901\n123456789012345678902\n")
    found = call("query_csv", path=path, filters=[where("id", ">", "123456789012345678901")])
    assert column(found, "id") == ["123456789012345678902"]


def test_accents_match_in_either_form(call, write):
    path = write("name\nZoe\u0308\nZoë\nZoe\n")
    assert call("query_csv", path=path, filters=[where("name", "=", "Zoë")])["matched_rows"] == 2


@pytest.mark.parametrize("name", ["a[1].csv", "a*.csv", "it's.csv", "c0=9/n=1/a.csv"])
def test_no_file_name_is_a_pattern(call, write, name, either_storage):
    if "*" in name and sys.platform == "win32":
        pytest.skip("Windows has no such file names.")
    write("v\nwrong\n", "a1.csv")
    assert call("query_csv", path=write("v\nright\n", name))["rows"] == [{"v": "right"}]


def test_a_file_changed_behind_its_old_size_and_date_gives_the_new_answer(
    call, write, tmp_path, either_storage
):
    path = write("a;b\n1;2\n")
    assert column(call("query_csv", path=path), "b") == ["2"]
    before = (tmp_path / path).stat()
    write("a;b\n1;3\n")
    os.utime(tmp_path / path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert column(call("query_csv", path=path), "b") == ["3"]


def test_very_wide_rows_and_very_long_cells(call, write, either_storage):
    names = [f"h{n}" for n in range(3000)]
    wide = write(",".join(names) + "\n" + (",".join(map(str, range(3000))) + "\n") * 3, "wide.csv")
    assert column(call("query_csv", path=wide, select=["h2999"]), "h2999") == ["2999"] * 3
    long = write(f'n,text\n1,"{"é," * 2_000_000}"\n2,short\n', "long.csv")
    assert column(
        call("query_csv", path=long, select=["n"], filters=[where("text", "contains", "é")]), "n"
    ) == ["1"]


def test_output_file_gets_every_match_and_is_the_next_tools_input(call, write, tmp_path):
    path = write("n;price;note\n" + "".join(f"{n};{n},5;=A{n}\n" for n in range(300)))
    result = call("query_csv", path=path, filters=[where("n", ">=", 50)], output_file="out/top.csv")
    assert (result["row_count"], result["matched_rows"], result["returned_rows"]) == (250, 250, 10)
    assert "250 cell(s) got a leading apostrophe" in result["warnings"][0]
    assert (tmp_path / "out/top.csv").read_text().startswith("n;price;note\n50;50,5;'=A50\n")
    total = call(
        "summarize_csv",
        path=result["output_file"],
        aggregations=[{"column": "price", "function": "sum"}],
    )
    assert total["rows"] == [{"sum_price": sum(range(50, 300)) + 125}]
    assert call("query_csv", path=path, limit=3, output_file="three.tsv")["row_count"] == 3


def test_an_exported_row_of_empty_cells_is_still_a_row(call, write):
    result = call(
        "query_csv", path=write("a,b,c\n1,,\n2,x,y\n"), select=["b", "c"], output_file="o.csv"
    )
    assert call("inspect_csv", path="o.csv")["row_count"] == result["row_count"] == 2


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (["15/01/2024", "16/01/2024", "pending"], "2024-01-15"),
        (["2024-01-15 9:05 am", "2024-01-16 1:00 pm", "pending"], "2024-01-15"),
        (["2024-01-15 10:00:00+00", "2024-01-16 10:00:00+00"], "2024-01-15"),
        (["10,50", "3,25", "pending"], "10.50"),
    ],
)
def test_a_value_in_the_usual_notation_matches_in_the_files_own(call, write, cells, value):
    path = write("k;v\n" + "".join(f"x;{cell}\n" for cell in cells))
    assert column(call("query_csv", path=path, filters=[where("v", "=", value)]), "v") == cells[:1]


@pytest.mark.parametrize("cells", ["9 100 05", "9kg 100kg", "$9 $100 €20"])
def test_text_that_looks_like_values_is_not_ordered_without_a_question(call, write, cells):
    path = write("k,v\n" + "".join(f"x,{cell}\n" for cell in cells.split()))
    for tool, arguments in (
        ("query_csv", {"sort": [{"column": "v"}]}),
        ("summarize_csv", {"aggregations": [{"column": "v", "function": "maximum"}]}),
    ):
        with pytest.raises(ToolError, match="depends on a question"):
            call(tool, path=path, **arguments)


@pytest.mark.parametrize("cells", ["15JAN2024 01FEB2024", "Jan-24 Feb-24"])
def test_month_names_are_ordered_by_time(call, write, cells):
    path = write("k,v\n" + "".join(f"x,{cell}\n" for cell in reversed(cells.split())))
    assert column(call("query_csv", path=path, sort=[{"column": "v"}]), "v") == cells.split()


def test_an_export_reads_back_as_it_was(call, write):
    path = write("name;x;y\nSmith, J;1.234;1,5\nA|B;800;2,5\n")
    call("query_csv", path=path, select=["name"], output_file="names.csv")
    assert column(call("preview_csv", path="names.csv"), "name") == ["Smith, J", "A|B"]
    result = call("query_csv", path=path, select=["name", "x"], output_file="x.tsv")
    assert "so that it reads back the same" in result["warnings"][0]
    total = call("summarize_csv", path="x.tsv", aggregations=[{"column": "x", "function": "sum"}])
    assert (total["rows"], total["warnings"]) == ([{"sum_x": 2034}], [])
