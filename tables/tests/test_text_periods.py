import pytest

from mcp_host.tabular import periods_of


@pytest.mark.parametrize(
    ("unit", "texts", "steps"),
    [
        ("quarter", ["Q4 2023", "Q1 2024", "2024-Q3", "4Q24", "Q1'25"], [0, 1, 3, 4, 5]),
        ("quarter", ["Q4", "Q2", "Q1"], [0, -2, -3]),
        ("month", ["2023-12", "Jan 2024", "Mar-24", "04/2024", "2024M05"], [0, 1, 3, 4, 5]),
        ("month", ["März", "Januar", "Dez."], [0, -2, 9]),
        ("month", ["Nov", "Dec", "Jan", "Feb"], [0, 1, 2, 3]),
        ("month", ["2011-12", "2012-01"], [0, 1]),
        ("week", ["2020-W52", "2020-W53", "2021-W01", "W3 2021"], [0, 1, 2, 4]),
        ("weekday", ["Friday", "Mon"], [0, -4]),
        ("half", ["H2 2023", "H1 2024"], [0, 1]),
        ("year", ["2010-11", "2011-12", "2019/2020", "FY24"], [0, 1, 9, 14]),
    ],
)
def test_periods_are_as_far_apart_as_in_time(unit, texts, steps):
    periods = list(periods_of(texts).values())
    assert {period.unit for period in periods} == {unit}
    assert [period.number - periods[0].number for period in periods] == steps


@pytest.mark.parametrize(
    "texts",
    [[], ["May", "Mary"], ["Q1", "Q5"], ["Jan", "Feb 2024"], ["Jan 24"], ["Q101"], ["Q1", "Jan"]],
)
def test_other_texts_are_no_periods(texts):
    assert periods_of(texts) is None
