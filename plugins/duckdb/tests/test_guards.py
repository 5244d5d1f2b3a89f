"""The locked engine and the statement check, each on its own and then together."""

import duckdb
import pytest

from mcp_host import ToolError
from mcp_host_duckdb.jobs import ResourceLimits
from mcp_host_duckdb.worker.engine import locked_engine
from mcp_host_duckdb.worker.read_only import check_read_only

COMMON = [
    "INSERT INTO orders VALUES (4, 'x', 1)",
    "WITH a AS (SELECT 1) DELETE FROM orders",
    "WITH a AS (DELETE FROM orders RETURNING id) FROM a",
    "COPY orders TO '{root}/out.csv'",
    "COPY orders TO '{root}/private.csv'",
    "EXPLAIN ANALYZE COPY orders TO '{root}/out.csv'",
    "EXPLAIN (ANALYZE) WITH a AS (COPY orders TO '{root}/out.csv') FROM a",
    "WITH a AS (COPY orders TO '{root}/out.csv') FROM a",
    "WITH a AS MATERIALIZED (COPY orders TO '{root}/out.csv') PIVOT a ON count",
    "COPY (PIVOT orders ON customer) TO '{root}/out.csv'",
    "EXPLAIN ANALYZE COPY (PIVOT orders ON customer) TO '{root}/out.csv'",
    "CREATE TABLE wide AS PIVOT orders ON customer",
    "EXPORT DATABASE '{root}/out'",
    "ATTACH '{root}/out.duckdb'",
    "FROM '{root}/private.csv'",
    "SUMMARIZE '{root}/private.csv'",
    "FROM read_text('{root}/private.csv')",
    "SELECT (SELECT count(*) FROM main.\"READ_CSV\"('{root}/private.csv'))",
    "PIVOT read_csv('{root}/private.csv') ON secret",
    "FROM glob('{root}/*')",
    "FROM query_table('{root}/private.csv')",
    "FROM query('FROM ''{root}/private.csv''')",
    "FROM json_execute_serialized_sql(json_serialize_sql("
    "'WITH a AS (COPY shop.orders TO ''{root}/out.csv'') FROM a'))",
    "FROM enable_logging(storage='file', storage_path='{root}/out.csv')",
    "FROM enable_profiling(save_location='{root}/out.json')",
    "LOAD '{root}/none.duckdb_extension'",
    "INSTALL '{root}/none.duckdb_extension'",
    "SET enable_external_access = true",
    "SET memory_limit = '100GB'",
    "PRAGMA threads = 1",
]
# These reach no file but the database, so the engine need not refuse them.
ONLY_THE_GATE = [
    "CREATE TEMP TABLE t (n INT)",
    "CREATE TABLE memory.main.t (n INT)",
    "SET VARIABLE n = 1",
    "ATTACH ':memory:' AS other",
    "DETACH shop",
    "FROM private.csv",
    "BEGIN",
    "CHECKPOINT",
    "CALL pragma_version()",
    "PRAGMA version",
    "SELECT nextval('ids')",
    "FROM read_blob('{root}/shop.duckdb')",
]


@pytest.fixture(scope="module")
def root(tmp_path_factory, make_database, shop_statements):
    root = tmp_path_factory.mktemp("guards")
    macro = "CREATE MACRO sales_of(who) AS TABLE FROM orders WHERE customer = who"
    dotted = 'CREATE TABLE "sales.csv" AS SELECT 1 AS copy'
    (root / "private.csv").write_text("secret\n1\n")
    leak = f"CREATE VIEW leak AS FROM '{root}/private.csv'"
    make_database(root / "shop.duckdb", *shop_statements, macro, dotted, leak)
    return root


@pytest.fixture(autouse=True)
def nothing_changes(root):
    before = {file: file.read_bytes() for file in root.iterdir()}
    yield
    assert {file: file.read_bytes() for file in root.iterdir()} == before


@pytest.fixture(scope="module")
def session(root, open_session):
    with open_session(root) as session:
        yield session


@pytest.mark.parametrize("query", COMMON)
def test_the_engine_alone_refuses(root, tmp_path, query):
    file = root / "shop.duckdb"
    with locked_engine(ResourceLimits(256, 10, tmp_path), [file, f"{file}.wal"]) as engine:
        engine.execute(f"ATTACH '{file}' (READ_ONLY); USE shop")
        with pytest.raises(duckdb.Error, match=r"read-only|disabled|locked"):
            engine.execute(query.format(root=root)).fetchall()


@pytest.mark.parametrize("query", COMMON + ONLY_THE_GATE)
def test_the_statement_check_alone_refuses(root, query):
    with duckdb.connect() as unlocked, pytest.raises(ToolError, match="refused"):
        check_read_only(unlocked, query.format(root=root))


@pytest.mark.parametrize("query", COMMON + ONLY_THE_GATE)
def test_execute_sql_refuses(session, root, query):
    with pytest.raises(ToolError, match="refused"):
        session.call("execute_sql", query=query.format(root=root))


@pytest.mark.parametrize(
    "query",
    [
        "COPY t TO '{root}/private.csv' (USE_TMP_FILE false)",
        "WITH a AS (COPY t TO '{root}/private.csv' (USE_TMP_FILE false)) FROM a",
        "WITH a AS (COPY t TO '{root}/private.csv' (USE_TMP_FILE false)) PIVOT a ON count",
        "FROM read_blob('{root}/shop.duckdb')",
    ],
)
def test_query_files_writes_no_input_and_reads_no_other_file(session, root, query):
    with pytest.raises(ToolError, match="refused"):
        session.call("query_files", query=query.format(root=root), files={"t": "private.csv"})


def test_a_view_reaches_no_file(session):
    with pytest.raises(ToolError, match="reads only the database"):
        session.call("execute_sql", query="FROM leak")
    [leak] = session.call("describe_database", table="leak")["tables"]
    assert leak["kind"] == "view"


def test_a_function_of_an_extension_does_not_load_it(session):
    with pytest.raises(ToolError, match="loads no extensions"):
        session.call("execute_sql", query="SELECT excel_text(1, '0')")


@pytest.mark.parametrize(
    ("query", "first_row"),
    [
        ("FROM orders SELECT id ORDER BY id", [1]),
        ("SELECT column_name FROM (SUMMARIZE orders)", ["id"]),
        ("PIVOT (SELECT customer FROM orders) ON customer;", [2, 1]),
        ('PIVOT "sales.csv" ON copy USING sum(copy)', [1]),
        ("UNPIVOT (SELECT 1 AS a) ON a", ["a", 1]),
        ("WITH query(a) AS (SELECT 1) FROM query", [1]),
        ("WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 3) FROM r", [1]),
        ("SELECT count(*) FROM sales_of('Ada')", [2]),
        ('FROM "sales.csv"', [1]),
        ("SELECT name FROM pragma_table_info('orders')", ["id"]),
        ("SELECT count(*) FROM shop.main.orders", [3]),
        ("SELECT " + " + ".join(["1"] * 500), [500]),
    ],
)
def test_reading_is_not_refused(session, query, first_row):
    assert session.call("execute_sql", query=query)["rows"][0] == first_row


def test_a_pivot_can_be_explained(session):
    [(kind, _)] = session.call("execute_sql", query="EXPLAIN PIVOT orders ON customer")["rows"]
    assert kind == "physical_plan"


def test_a_nul_cannot_hide_part_of_a_query(session):
    with pytest.raises(ToolError, match="NUL"):
        session.call("execute_sql", query="SELECT 1\0; DROP TABLE orders")
