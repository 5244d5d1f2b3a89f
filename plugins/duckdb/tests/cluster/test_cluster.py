import pytest
from trino.exceptions import TrinoUserError

from mcp_host import ToolError
from mcp_host_duckdb.plugin import DuckDB

from ..test_contract import TestContract, rows  # noqa: F401 - collected again, on this engine


def test_both_workers_take_part(engine, cluster):
    assert rows(engine, "SELECT count(orderkey) AS shared FROM tpch.sf1.orders") == [[1_500_000]]
    scanning = cluster.as_user(
        "admin",
        """SELECT DISTINCT node_id FROM system.runtime.tasks JOIN system.runtime.queries
           USING (query_id) WHERE query LIKE 'SELECT count(orderkey) AS shared%'
           AND raw_input_rows > 1000 ORDER BY 1""",
    )
    assert scanning == [["worker-1"], ["worker-2"]]


def test_reaching_the_limit_ends_the_query(engine, eventually):
    assert len(rows(engine, f"SELECT n FROM {engine.numbers}", limit=5)) == 5
    eventually(lambda: not engine.running())


def test_access_control_alone_refuses_a_write(cluster):
    with pytest.raises(TrinoUserError, match="Access Denied"):
        cluster.as_user("mcp-host", "EXPLAIN ANALYZE INSERT INTO orders VALUES (4, 'x', 1)")


def test_the_statement_check_alone_refuses_a_write(cluster, serve):
    admin = serve(DuckDB, settings={"duckdb.trino_url": cluster.url, "duckdb.trino_user": "admin"})
    with pytest.raises(ToolError, match="only reads"):
        admin.call("execute_sql", query="EXPLAIN ANALYZE INSERT INTO orders VALUES (4, 'x', 1)")
    assert cluster.as_user("admin", "SELECT count(*) FROM orders") == [[3]]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("TIMESTAMP '2024-01-01 00:00:00.123456789012'", "2024-01-01 00:00:00.123456789012"),
        ("from_unixtime(0)", "1970-01-01 00:00:00.000 UTC"),
        ("DATE '12000-01-01'", "+12000-01-01"),
        ("INTERVAL '14' MONTH", "1-2"),
        ("JSON '{\"n\": 12345678901234567890}'", '{"n":12345678901234567890}'),
        ('CAST(ROW(X\'FF\') AS ROW("a ""b" VARBINARY))', {'a "b': "\\xFF"}),
        ("ROW(INTERVAL '1' DAY, TIME '01:00:00+02:00')", ["1 00:00:00.000", "01:00:00+02:00"]),
    ],
)
def test_trinos_own_types_are_exact(engine, expression, value):
    assert rows(engine, f"SELECT {expression}") == [[value]]


def test_a_catalog_without_a_schema_is_described(cluster, serve):
    url = cluster.url.replace("memory/default", "tpch")
    session = serve(DuckDB, settings={"duckdb.trino_url": url})
    [nation] = session.call("describe_database", table="tiny.nation")["tables"]
    assert (nation["name"], nation["estimated_rows"], len(nation["columns"])) == (
        "tiny.nation",
        25,
        4,
    )


def test_a_mistyped_catalog_is_named(cluster, serve):
    session = serve(DuckDB, settings={"duckdb.trino_url": cluster.url.replace("memory", "memry")})
    with pytest.raises(ToolError, match="memry"):
        session.call("describe_database")


def test_files_are_still_queried_here(engine):
    (engine.session.root / "a.csv").write_text("n\n1\n")
    assert engine.session.call("query_files", query="FROM t", files={"t": "a.csv"})["rows"] == [[1]]
