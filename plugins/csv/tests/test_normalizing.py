"""clean_csv's dates, numbers and fill_down."""

import pytest

from mcp_host import ToolError


@pytest.fixture
def clean(call, write, tmp_path):
    def clean(text, *operations, **more):
        write(text, "t.csv")
        clean.result = call("clean_csv", path="t.csv", operations=list(operations), **more)
        return (tmp_path / clean.result["output_file"]).read_text(encoding="utf-8")

    return clean


def test_numbers_and_dates_are_respelt_and_the_rest_is_reported(clean):
    text = 'zip,day,n\n007,25/01/2024,"$1,200.50"\n012,soon,(3.00)\n'
    text += "013,03/02/2024,tbd\n014,04/02/2024,NA\n"
    assert clean(
        text, {"operation": "normalize_numbers", "columns": ["n"]}, {"operation": "normalize_dates"}
    ) == (
        'zip,day,n\n007,2024-01-25,"1200.50"\n012,soon,-3.00\n013,2024-02-03,tbd\n014,2024-02-04,NA\n'
    )
    assert clean.result["unreadable_cells"] == [
        {"line": 3, "column": "day", "value": "soon"},
        {"line": 4, "column": "n", "value": "tbd"},
    ]


def test_dates_take_a_format_and_are_never_guessed(clean):
    dotted = {"operation": "normalize_dates", "value": "%d.%m.%Y"}
    assert clean("day\n2024-01-25\n", dotted) == "day\n25.01.2024\n"
    with pytest.raises(ToolError, match="ambiguous"):
        clean("day\n03/02/2024\n", dotted, overwrite=True)


def test_one_file_keeps_one_decimal_separator(clean):
    text = "a;b\n1.200,50;2,5\n"
    assert clean(text, {"operation": "normalize_numbers", "columns": ["a"]}) == "a;b\n1200,50;2,5\n"
    assert clean(text, {"operation": "normalize_numbers"}, overwrite=True) == "a;b\n1200.50;2.5\n"


def test_another_format_gets_the_new_values(clean):
    text = "k;n\na;1.200,125\nb;2,5\nTotal;1.202,625\n"
    assert clean(text, {"operation": "normalize_numbers"}, output_file="o.tsv") == (
        "k\tn\na\t1200.125\nb\t2.5\nTotal\t1202.625\n"
    )


def test_fill_down_goes_on_across_blocks_and_before_duplicates_are_sought(clean):
    rows = "".join(f",{n}{'x' * 100}\n" for n in range(5000))
    text = f"k,v\n,first\na,0{'x' * 100}\n{rows}"
    lines = clean(
        text, {"operation": "fill_down", "columns": ["k"]}, {"operation": "drop_duplicates"}
    )
    assert [line[0] for line in lines.splitlines()[1:]] == [",", *"a" * 5000]


def test_cells_that_would_run_together_are_no_duplicates(clean):
    clean(
        'a,b\n"x\0",y\nx,"\0y"\n' + "p,q\n" * 400,
        {"operation": "drop_duplicates"},
        options={"encoding": "utf-8"},
    )
    assert clean.result["output_rows"] == 3
