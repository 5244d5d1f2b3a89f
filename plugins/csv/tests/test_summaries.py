import pytest

from mcp_host import ToolError

FUNCTIONS = ["count", "sum", "mean", "minimum", "maximum", "median", "unique_count"]


@pytest.fixture
def aggregate(call, write):
    def run(cells, function, delimiter=",", **options):
        path = write(f"k{delimiter}v\n" + "".join(f'x{delimiter}"{cell}"\n' for cell in cells))
        wanted = [{"column": "v", "function": function, "output_name": "it"}]
        result = call("summarize_csv", path=path, aggregations=wanted, options=options)
        run.warnings = " ".join(result["warnings"])
        return result["rows"][0]["it"]

    return run


def test_every_aggregation_by_group_in_first_seen_order(call, sales, either_storage):
    wanted = [{"column": "amount", "function": name, "output_name": name} for name in FUNCTIONS]
    result = call("summarize_csv", path=sales, group_by=["region"], aggregations=wanted)
    assert [list(row.values()) for row in result["rows"]] == [
        ["North", 2, 6, 3, -4.5, 10.5, 3, 2],
        ["South", 1, 2.2, 2.2, 2.2, 2.2, 2.2, 1],
        ["East", 1, 1.1, 1.1, 1.1, 1.1, 1.1, 1],
    ]
    assert result["warnings"] == [
        f'1 cell(s) of "amount" were left out of {", ".join(FUNCTIONS)}: empty.'
    ]


@pytest.mark.parametrize(
    ("cells", "function", "expected"),
    [
        (["0.1", "0.2"], "sum", 0.3),
        (["1"] * 30_000 + ["1.75"], "sum", 30_001.75),
        (["9007199254740992", "1"], "sum", "9007199254740993"),
        (["12345678901234567.89", "0.01"], "sum", "12345678901234567.90"),
        (["123456789012345678901", "123456789012345678902"], "median", "123456789012345678901.5"),
        (["0.01", "0.02"], "median", 0.015),
        (["1", "1", "2"], "mean", 4 / 3),
        (["10000000000000001", "1", "2"], "mean", "3333333333333334.6667"),
        (["1,234.50", "(4.50)", "3-", "−2", " 1e2 "], "sum", 1325),
        (["1.234,50", "1\u00a0000", "0,5"], "sum", 2235),
        (["$1,200", "-$5.25"], "sum", 1194.75),
        ([" $1,200.00 ", " $-   ", " $(300.00)"], "mean", 300),
        (["1.200,00 € ", " -   € ", "-300,00 € "], "median", 0),
        (["1.5e-3", "2"], "sum", 2.0015),
        (["0071", "071", "71"], "unique_count", 3),
        (["pear", "apple", ""], "minimum", "apple"),
        (["9", "10"], "maximum", 10),
        (["25/01/2024", "03/02/2024"], "maximum", "03/02/2024"),
        (["", ""], "sum", None),
    ],
)
def test_values_stay_exact(aggregate, cells, function, expected):
    assert aggregate(cells, function) == expected


def test_two_spellings_of_a_number_are_not_counted_without_a_question(aggregate):
    cells = ["1.1", "1.10", "2"]
    with pytest.raises(ToolError, match="different codes"):
        aggregate(cells, "unique_count")
    assert aggregate(cells, "unique_count", column_types={"v": "decimal"}) == 2
    assert aggregate(cells, "unique_count", column_types={"v": "string"}) == 3


def test_a_percentage_is_a_share_of_one(aggregate):
    assert aggregate(["50%", "0", "10%"], "sum") == 0.6
    with pytest.raises(ToolError, match='such as "25"'):
        aggregate(["50%", "25", "10%"], "sum")


def test_left_out_cells_are_counted(aggregate):
    cells = ["1", "NA", "2", "about 5", "", "1_000", "4"]
    with pytest.raises(ToolError, match='"about 5"'):
        aggregate(cells, "sum")
    assert aggregate(cells, "sum", unreadable_cells="skip") == 7
    assert '4 cell(s) of "v" were left out of sum' in aggregate.warnings
    assert aggregate(["1", "pending", "2"], "sum") == 3
    assert '"pending"' in aggregate.warnings
    assert aggregate(["1", "-999"], "mean", null_values=["-999"]) == 1


@pytest.mark.parametrize("cells", [["5 kg", "6 kg"], ["$1", "€2"], ["2024-01-01"], ["NA", "abc"]])
def test_what_is_not_a_number_has_no_sum(aggregate, cells):
    with pytest.raises(ToolError, match=r"sum needs numbers|depends on a question"):
        aggregate(cells, "sum")


def test_a_mark_that_could_be_either_separator_is_refused_or_reported(aggregate):
    with pytest.raises(ToolError, match=r"ambiguous.*options.decimal_separator"):
        aggregate(["1,234", "5,678"], "sum", delimiter=";")
    assert aggregate(["1,234", "5,678"], "count", delimiter=";") == 2
    assert aggregate(["1,234", "5,678"], "sum", delimiter=";", decimal_separator=",") == 6.912
    assert aggregate(["1,234", "5,678"], "sum") == 6912
    assert "1,234 was read as 1234" in aggregate.warnings


def test_a_totals_row_is_left_out_and_shown(call, write):
    arguments = {
        "path": write("item,n\na,1\nb,2\nTotal,3\n"),
        "aggregations": [{"column": "n", "function": "sum"}],
    }
    result = call("summarize_csv", **arguments)
    assert result["rows"] == [{"sum_n": 3}]
    assert 'line 4 "Total | 3"' in result["warnings"][0]
    assert call("summarize_csv", **arguments, options={"totals": "keep"})["rows"] == [{"sum_n": 6}]
    assert call("summarize_csv", **arguments, options={"skip_footer_rows": 1})["rows"] == [
        {"sum_n": 3}
    ]


def test_filter_order_and_limit(call, sales):
    result = call(
        "summarize_csv",
        path=sales,
        group_by=["region"],
        aggregations=[
            {"function": "count"},
            {"column": "amount", "function": "sum", "output_name": "total"},
        ],
        filters=[{"column": "id", "operator": ">", "value": 1}],
        sort=[{"column": "total", "direction": "desc"}],
        limit=2,
    )
    assert result["rows"] == [
        {"region": "South", "count": 2, "total": 2.2},
        {"region": "East", "count": 1, "total": 1.1},
    ]
    assert (result["group_count"], result["has_more"]) == (3, True)
    assert "1 cell(s)" in result["warnings"][0]


def test_output_file_has_exact_digits_and_a_guarded_header(call, sales, tmp_path):
    wanted = [{"column": "amount", "function": "sum", "output_name": "=total"}]
    call(
        "summarize_csv",
        path=sales,
        group_by=["paid"],
        aggregations=wanted,
        sort=[{"column": "paid"}],
        output_file="o.csv",
    )
    assert (tmp_path / "o.csv").read_text() == "paid,'=total\nfalse,3.30\ntrue,6.00\n"


def test_names_must_not_collide(call, sales):
    with pytest.raises(ToolError, match="distinct"):
        call(
            "summarize_csv",
            path=sales,
            group_by=["id"],
            aggregations=[{"function": "count", "output_name": "id"}],
        )


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ('k,v\na,"1,000"\nb,"2,000"\nc,"12,50"\n', "1,000 was read as 1.000"),
        ("k;v\n1.1;1.234\n1.2;800\n", "1.234 was read as 1.234"),
    ],
)
def test_a_reading_that_rests_on_few_other_cells_is_reported(call, write, text, reading):
    result = call(
        "summarize_csv", path=write(text), aggregations=[{"column": "v", "function": "sum"}]
    )
    assert reading in result["warnings"][0]


def test_different_words_for_no_value_are_different_groups(call, write):
    path = write("k,x\nNone,1\n1,2\n2,2\n,5\n-,3\n")
    result = call(
        "summarize_csv",
        path=path,
        group_by=["k"],
        aggregations=[{"column": "x", "function": "sum"}],
    )
    assert {row["k"]: row["sum_x"] for row in result["rows"]} == {
        "None": 1,
        "1": 2,
        "2": 2,
        "": 5,
        "-": 3,
    }
