"""DuckDB's own types and messages. test_contract.py has what every engine shares."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_host import ToolError


def value_of(shop, expression, *parameters):
    return shop.call("execute_sql", query=f"SELECT {expression}", parameters=parameters)["rows"][0][
        0
    ]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("'infinity'::DATE", "infinity"),
        ("['-infinity'::TIMESTAMP]", ["-infinity"]),
        ("'0044-03-15 (BC)'::DATE", "0044-03-15 (BC)"),
        ("'2024-01-01 00:00:00.123456789'::TIMESTAMP_NS", "2024-01-01 00:00:00.123456789"),
        ("'2024-01-01 13:00:00+13'::TIMESTAMPTZ", "2024-01-01 00:00:00+00"),
        ("INTERVAL '1 month 2 days 3 microseconds'", "1 month 2 days 00:00:00.000003"),
        ("'24:00:00'::TIME", "24:00:00"),
        ("sum(1)", 1),
        (f"'{2**127 - 1}'::HUGEINT", str(2**127 - 1)),
        (f"'{10**50 + 1}'::BIGNUM", str(10**50 + 1)),
        ("'inf'::FLOAT", "Infinity"),
        ("1e300", 1e300),
        (
            "{'a': [0.1::FLOAT], 'it''s \"b\"': {'c': 1.10}}",
            {"a": [0.1], 'it\'s "b"': {"c": "1.10"}},
        ),
        ("[1.0, 2.5]::DECIMAL(2,1)[2]", ["1.0", "2.5"]),
        ("MAP {1.50: 'nan'::DOUBLE}", {"1.50": "NaN"}),
        ("union_value(n := 2.50)::UNION(n DECIMAL(3,2), s VARCHAR)", {"n": "2.50"}),
        ("'{\"n\": 0.12345678901234567890123}'::JSON", '{"n": 0.12345678901234567890123}'),
        ("{'n': 1.50}::VARIANT", '{"n":1.50}'),
        ("'it''s'::ENUM('it''s')", "it's"),
        ("[NULL]", [None]),
    ],
)
def test_values_are_exact(shop, expression, value):
    found = value_of(shop, expression)
    assert (found, type(found)) == (value, type(value))


def test_every_type_at_its_extremes_is_valid_json(shop):
    result = shop.call("execute_sql", query="FROM test_all_types()")
    assert result["row_count"] == 3
    assert len(result["columns"]) > 50
    json.dumps(result, allow_nan=False)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(-(2**127) + 1, 2**127 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.decimals(-(10**20), 10**20, places=6),
    st.text(),
)
def test_what_goes_in_comes_out(shop, integer, double, decimal, text):
    expression = "ROW(?::HUGEINT, ?::DOUBLE, ?::DECIMAL(38,6), ?)"
    found = value_of(shop, expression, str(integer), repr(double), f"{decimal:f}", text)
    assert [int(found[0]), found[1], Decimal(found[2]), found[3]] == [
        integer,
        double,
        decimal,
        text,
    ]
    assert isinstance(found[0], str) == (abs(integer) >= 2**53)


def test_a_query_leaves_nothing_for_the_next(shop):
    def draw():
        value_of(shop, "setseed(0.5)")
        return value_of(shop, "random()")

    assert draw() != draw()


def test_the_order_of_the_query_is_kept(shop):
    query = "SELECT n FROM range(1000000) t(n) ORDER BY n DESC"
    assert shop.call("execute_sql", query=query, limit=3)["rows"] == [[999999], [999998], [999997]]


@pytest.mark.parametrize(
    ("query", "suggestion", "culprit"),
    [
        ("SELECT id\nFROM ordrs", 'Did you mean "orders"', "ordrs"),
        ("SELECT id,\n  totl FROM orders", '"total"', "totl"),
        ("SELECT id\nFROM orders WHERE ORDER BY 1", "syntax error", "ORDER"),
        ("\n" * 8 + "SELECT customer::INT FROM orders", "'Ada'", "::INT"),
    ],
)
def test_an_error_points_into_the_callers_text(shop, query, suggestion, culprit):
    with pytest.raises(ToolError, match=suggestion) as caught:
        shop.call("execute_sql", query=query)
    *_, line, carets = str(caught.value).splitlines()
    assert line == f"LINE {query.count(chr(10)) + 1}: {query.splitlines()[-1]}"
    assert line[carets.index("^") :].startswith(culprit)


def test_the_server_holds_only_so_much_of_a_result(shop):
    result = shop.call("execute_sql", query="SELECT repeat('x', 3000000) FROM range(50)")
    assert result["truncated"]
    assert "Stopped after 5 rows" in result["warnings"][0]
    with pytest.raises(ToolError, match="substr"):
        value_of(shop, "repeat('x', 17000000)")
