"""summarize_csv by period, and pivots."""

import pytest

from mcp_host import ToolError

DAYS = "day,region,n\n30/12/2024,N,1.5\n14/01/2024,S,2\n15/01/2024,N,4\n,S,8\n01/04/2024,N,16\n"
SUM = [{"column": "n", "function": "sum", "output_name": "n"}]


@pytest.fixture
def summarize(call, write):
    def summarize(text=DAYS, aggregations=SUM, **more):
        write(text, "t.csv")
        summarize.result = call("summarize_csv", path="t.csv", aggregations=aggregations, **more)
        return [list(row.values()) for row in summarize.result["rows"]]

    return summarize


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("year", {"2024": 23.5}),
        ("quarter", {"2024-Q1": 6, "2024-Q2": 16, "2024-Q4": 1.5}),
        ("month", {"2024-01": 6, "2024-04": 16, "2024-12": 1.5}),
        ("week", {"2024-W02": 2, "2024-W03": 4, "2024-W14": 16, "2025-W01": 1.5}),
        ("day", {"2024-01-14": 2, "2024-01-15": 4, "2024-04-01": 16, "2024-12-30": 1.5}),
        ("weekday", {"Monday": 21.5, "Sunday": 2}),
    ],
)
def test_periods_come_in_the_order_of_time(summarize, period, expected):
    assert summarize(group_by=[f"day:{period}"]) == [*map(list, expected.items()), ["", 8]]


def test_periods_run_within_the_groups_before_them(summarize):
    rows = summarize(group_by=["region", "day:quarter"])
    assert [" ".join(row[:2]) for row in rows] == [
        "N 2024-Q1",
        "N 2024-Q2",
        "N 2024-Q4",
        "S 2024-Q1",
        "S ",
    ]


def test_a_real_column_wins_and_a_doubt_matters_only_where_it_shows(summarize):
    text = "day,day:week,n\n03/04/2024,x,1\n"
    assert summarize(text, group_by=["day:week"]) == [["x", 1]]
    assert summarize(text, group_by=["day:year"]) == [["2024", 1]]
    for group, message in [
        ("day:month", "ambiguous"),
        ("day:mnth", '"month"'),
        ("n:year", "dates"),
    ]:
        with pytest.raises(ToolError, match=message):
            summarize(text, group_by=[group])


def test_a_pivot(summarize, tmp_path, either_storage):
    by_size = [{"column": "(empty)", "direction": "desc"}]
    rows = summarize(group_by=["region"], pivot="day:quarter", sort=by_size, output_file="p.csv")
    assert rows == [["S", 2, None, None, 8], ["N", 4, 16, 1.5, None]]
    assert (tmp_path / "p.csv").read_text().splitlines()[
        0
    ] == "region,2024-Q1,2024-Q2,2024-Q4,(empty)"


def test_a_pivot_keeps_equal_values_together_and_counts_absent_ones_as_zero(summarize):
    text = "size,k,n\n1.50,a,1\n1.5,b,2\n2,a,4\n"
    both = [*SUM, {"function": "count"}]
    one_number = {"column_types": {"size": "decimal"}}
    assert summarize(text, both, group_by=["size"], pivot="k", options=one_number) == [
        ["1.50", 1, 1, 2, 1],
        ["2", 4, 1, None, 0],
    ]
    assert list(summarize.result["rows"][0]) == ["size", "a_n", "a_count", "b_n", "b_count"]


def test_medians_of_many_groups_are_those_of_few(summarize):
    rows = "".join(f"{k},{v}\n" for k in range(12_000) for v in [k + 0.5, "", 1, 7][: k % 4 + 1])
    median = [{"column": "n", "function": "median"}]
    found = summarize(f"k,n\n{rows}", median, group_by=["k"], limit=4)
    assert found == [["0", 0.5], ["1", 1.5], ["2", 1.75], ["3", 3.5]]
