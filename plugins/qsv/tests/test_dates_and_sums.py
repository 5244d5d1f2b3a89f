import json

import pytest

from mcp_host import ToolError


def formatted(run, write, cells, **options):
    write("d.csv", "n,day\n" + "".join(f"1,{cell}\n" for cell in cells.split(";")))
    result = run("datefmt", "d.csv", **{"column": "day", "formatstr": "%d %b %H"} | options)
    days = [line.removeprefix("1,") for line in result["output"].splitlines()[1:]]
    return ";".join(days), " ".join(result["warnings"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("31/01/2024;01/02/2024;03/02/2024;open", "31 Jan 00;01 Feb 00;03 Feb 00;open"),
        ("31.01.2024;01.02.2024;03.02.2024;open", "31 Jan 00;01 Feb 00;03 Feb 00;open"),
        ("01/31/2024;01/02/2024;03/02/2024;open", "31 Jan 00;02 Jan 00;02 Mar 00;open"),
        ("31/01/24;1/2/24;2024-02-03;2024-02-04", "31 Jan 00;01 Feb 00;03 Feb 00;04 Feb 00"),
        ("31/01/2024 9:00;01/02/2024 3:04 PM;a;b;c", "31 Jan 09;01 Feb 15;a;b;c"),
        ("30/01/2024;01/02/2024;31/02/2024", "30 Jan 00;01 Feb 00;31/02/2024"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"column": "2-", "prefer_dmy": True}])
def test_a_column_with_odd_cells_is_read_in_one_order(run, write, cells, expected, options):
    assert formatted(run, write, cells, **options)[0] == expected


def test_ambiguous_dates_follow_the_flag_or_are_a_question(run, write):
    with pytest.raises(ToolError, match=r"ambiguous.*read_options.date_formats"):
        formatted(run, write, "01/02/2024;03/04/2024")
    assert formatted(run, write, "01/02/2024", prefer_dmy=True)[0] == "01 Feb 00"


def test_numbers_are_not_silently_taken_for_unix_times(run, write):
    with pytest.raises(ToolError, match="holds numbers, not dates"):
        formatted(run, write, "45322;45323")
    assert formatted(run, write, "86400", ts_resolution="sec") == ("02 Jan 00", "")


def test_dates_in_both_orders_are_refused(run, write):
    with pytest.raises(ToolError, match="are ambiguous"):
        formatted(run, write, "31/01/2024;01/30/2024;01/02/2024")


def test_other_columns_and_later_calls_keep_their_spelling(run, write):
    write("d.csv", "a,b\n31/01/2024,31/01/2024\n01/02/2024,01/02/2024\nx,x\n")
    assert "\n02,01/02/2024\n" in run("datefmt", "d.csv", column="a", formatstr="%m")["output"]
    assert "\n01/02/2024,02\n" in run("datefmt", "d.csv", column="b", formatstr="%m")["output"]


def test_stats_reads_mixed_dates_in_one_order(run, write, rows):
    write("d.csv", "date\n31/01/2024\n12/01/2024\n2024-01-20\n")
    [day] = rows(run("stats", "d.csv", infer_dates=True))
    assert (day["min"], day["max"]) == ("2024-01-12", "2024-01-31")


def test_the_order_outlasts_a_filter_and_a_join(call, write):
    write("d.csv", "k,day\na,31/01/2024\nb,01/02/2024\nc,02/02/2024\nd,open\n")
    write("k.csv", "k\nb\n")
    steps = [
        {"command": "joinp", "params": {"columns1": "k", "input2": "k.csv", "columns2": "k"}},
        {"command": "datefmt", "params": {"column": "day", "formatstr": "%b"}},
    ]
    assert call("qsv_pipeline", input_file="d.csv", steps=steps)["output"] == "k,day\nb,Feb\n"


def test_geoconvert_gets_plain_coordinates(run, write):
    write("p.csv", "lat;lon\n48,14;11,58\n")
    formats = {"input_format": "csv", "output_format": "geojson"}
    result = run("geoconvert", "p.csv", latitude="lat", longitude="lon", **formats)
    [point] = json.loads(result["output"])["features"]
    assert point["geometry"]["coordinates"] == [11.58, 48.14]


@pytest.fixture
def money(write):
    write("m.csv", "k,month,amount,units\na,x,0.10,1\na,x,0.20,2\n")


@pytest.mark.parametrize("agg", [None, "smart"])
def test_pivotp_asks_how_to_combine_values(run, money, agg):
    with pytest.raises(ToolError, match="Say how to combine them"):
        run("pivotp", "m.csv", on_cols="month", index="k", values="amount", agg=agg)


@pytest.mark.parametrize(("agg", "cell"), [("sum", "0.30"), ("max", "0.2")])
def test_pivotp_combines_values_exactly(run, money, agg, cell):
    result = run("pivotp", "m.csv", on_cols="month", index="k", values="amount", agg=agg)
    assert (result["output"], result["warnings"]) == (f"k,x\na,{cell}\n", [])


@pytest.mark.parametrize(
    ("sql", "cells"),
    [
        ("select sum(amount) from m", "amount 0.3"),
        ('select SUM (m."amount") n from m -- sum(amount', "n 0.3"),
        ("select sum(amount * units * 1.1) n from m", "n 0.55"),
        ("select sum(amount) / 8 n from m", "n 0.0375"),
        ("select sum(amount / 8) n from m", "n 0.037500000000000006"),
        ("select sum(amount) n from (select amount / 8 amount from m) t", "n 0.037500000000000006"),
        ("with t as (select * from m) select sum(amount) n from t", "n 0.3"),
        ("select sum(amount) over (order by units) n from m", "n 0.1 0.3"),
        ("select k from m group by k having sum(amount) = 0.3", "k a"),
        ("select sum(case when units > 0 then amount else 0 end) n from m", "n 0.3"),
        ("select sum(units) n, 'sum(amount)' t from m", "n,t 3,sum(amount)"),
        ("select sum(cast(amount as decimal(38, 2))) n from m", "n 0.30"),
    ],
)
def test_a_sum_of_decimals_is_exact_and_nothing_else_is_rounded(run, money, sql, cells):
    result = run("sqlp", "m.csv", sql=sql)
    assert (result["output"].split(), result["warnings"]) == (cells.split(), [])


def test_so_is_a_sum_in_a_script(run, money, write):
    write("two.sql", "select 1; select sum(amount) from m")
    assert run("sqlp", "m.csv", sql="two.sql")["output"] == "amount\n0.3\n"


@pytest.mark.parametrize(
    ("cells", "sql"),
    [
        ("12345678901234567.89 0.01", "select n from m"),
        ("100000000000000000000 99999999999999999999", "select max(n) from m"),
        (" ".join(["999999999999999999"] * 10), "select sum(n) from m"),
    ],
)
def test_numbers_too_long_for_qsv_are_a_question(call, write, cells, sql):
    write("m.csv", "\n".join(["n", *cells.split(), ""]))
    with pytest.raises(ToolError, match=r"too long for qsv.*read_options.column_types"):
        call("qsv_sqlp", input_file="m.csv", sql=sql)
    rounding = {"column_types": {"n": "decimal"}}
    result = call("qsv_sqlp", input_file="m.csv", sql=sql, read_options=rounding)
    assert float(result["output"].split()[1]) > 1e16
    assert result["warnings"] == ["Read as floats, which have 15 to 17 digits: n."]


def test_numbers_that_were_floats_are_no_question(run, write):
    write("m.csv", "n\n0.30000000000000004\n0.10000000000000001\n123456.5\n")
    assert run("sqlp", "m.csv", sql="select max(n) from m")["output"] == "n\n123456.5\n"
