"""compare_csv by value."""

import pytest

from mcp_host import ToolError

LEFT = (
    "id,day,amount,note\n1,2024-01-25,274.00,a\n2,2024-02-03,1200.5,b\n3,2024-02-04,9,c\n4,,1,d\n"
)
RIGHT = (
    "Nr;day;Betrag;note\n1;25.01.2024;274,0;a\n2;03.02.2024;1.200,51;b\n3;04.02.2024;9;x\n5;;2;e\n"
)
NAMES = {"Nr": "id", "Betrag": "amount"}


@pytest.fixture
def compare(call, write):
    def compare(left, right, **more):
        write(left, "l.csv"), write(right, "r.csv")
        return call(
            "compare_csv", left_path="l.csv", right_path="r.csv", key_columns=["id"], **more
        )

    return compare


def test_text_says_how_many_differences_are_only_notation(compare):
    result = compare(LEFT, RIGHT, rename=NAMES)
    assert (result["compared_by"], result["changed_rows"]) == ("text", 3)
    assert any("1 of the 3" in w and 'compare="value"' in w for w in result["warnings"])


def test_values_totals_and_every_difference(compare, tmp_path, either_storage):
    result = compare(LEFT, RIGHT, rename=NAMES, compare="value", output_file="d.csv")
    assert (result["changed_rows"], result["unchanged_rows"]) == (2, 1)
    assert result["changed_columns"] == {"amount": 1, "note": 1}
    assert result["totals"] == {"amount": {"left": 1484.5, "right": 1485.51, "difference": 1.01}}
    assert (tmp_path / "d.csv").read_text().splitlines() == [
        "id,kind,column,left,right,difference",
        '2,changed,amount,1200.5,"1.200,51",0.01',
        "3,changed,note,c,x,",
        "4,removed,amount,1,,-1.00",
        "5,added,amount,,2,2.00",
    ]


def test_the_saved_differences_add_up_to_the_difference_of_the_totals(compare, call):
    left = "id,a,b\n1,1.5,10\n2,2.25,20\n2,4,\n3,-8,40\n"
    result = compare(
        left, "id,a,b\n1,1,11\n2,16,80\n4,32,0\n", compare="value", output_file="d.csv"
    )
    differences = {name: total["difference"] for name, total in result["totals"].items()}
    assert differences == {"a": 49.25, "b": 21}
    sums = [{"column": "difference", "function": "sum"}]
    saved = call("summarize_csv", path="d.csv", group_by=["column"], aggregations=sums)
    assert {row["column"]: row["sum_difference"] for row in saved["rows"]} == differences


def test_a_lone_row_without_numbers_is_saved_by_its_key(compare, tmp_path):
    compare("id,note\n1,a\n2,b\n", "id,note\n1,a\n", output_file="d.csv")
    assert (tmp_path / "d.csv").read_text().splitlines()[1:] == ["2,removed,,,,"]


@pytest.mark.parametrize(("tolerance", "changed"), [(0.01, 0), (0.009, 1)])
def test_tolerance_and_ignored_columns(compare, tolerance, changed):
    result = compare(LEFT, RIGHT, rename=NAMES, tolerance=tolerance, ignore_columns=["note"])
    assert result["changed_rows"] == changed


def test_the_same_text_can_be_another_value(compare):
    result = compare("id,n\n1,1.234\n2,0.5\n", "id;n\n1;1.234\n2;0,5\n", compare="value")
    assert [row["key"] for row in result["differences"]] == [{"id": "1"}]


@pytest.mark.parametrize(("left", "right"), [("$5", "€5"), ("007", "7"), ("oops", "other")])
def test_codes_units_and_strays_are_not_equal_by_value(compare, left, right):
    rest = "2,1\n3,1\n4,1\n" if left == "oops" else ""
    result = compare(f"id,n\n1,{left}\n{rest}", f"id,n\n1,{right}\n{rest}", compare="value")
    assert result["changed_rows"] == 1


def test_repeated_keys_are_set_aside(compare):
    result = compare("id,n\n1,1\n1,2\n2,5\n", "id,n\n1,2\n2,5\n3,1\n3,1\n", compare="value")
    assert result["repeated_keys"] == [{"id": "1"}, {"id": "3"}]
    counts = [result[f"{kind}_rows"] for kind in ("added", "removed", "changed", "unchanged")]
    assert counts == [0, 0, 0, 1]
    assert "2 left and 3 right" in result["warnings"][0]


def test_a_doubt_on_one_side_is_refused_with_that_sides_option(compare):
    with pytest.raises(ToolError, match=r'file_options\["r.csv"\].date_formats'):
        compare("id,day\n1,2024-02-03\n", "id,day\n1,03/02/2024\n", compare="value")
