"""What holds on every engine. The cluster tests run this class again on Trino."""

import pytest

from mcp_host import ToolError


def rows(engine, query, *parameters, **more):
    return engine.session.call("execute_sql", query=query, parameters=parameters, **more)["rows"]


class TestContract:
    def test_a_result_has_columns_rows_and_counts(self, engine):
        result = engine.session.call(
            "execute_sql", query="SELECT id, total FROM orders ORDER BY id"
        )
        columns = [(c["name"], c["type"].upper().replace(" ", "")) for c in result.pop("columns")]
        assert columns == [("id", "BIGINT"), ("total", "DECIMAL(9,2)")]
        assert result == {
            "rows": [[1, "10.50"], [2, "0.10"], [3, None]],
            "row_count": 3,
            "truncated": False,
        }

    def test_an_empty_result_keeps_its_columns(self, engine):
        result = engine.session.call("execute_sql", query="SELECT id FROM orders WHERE id < 0")
        assert ([c["name"] for c in result["columns"]], result["rows"]) == (["id"], [])

    def test_the_description_names_the_dialect(self, engine):
        assert f"{engine.dialect} SQL" in engine.session.tools()["execute_sql"]["description"]

    def test_parameters_stay_values(self, engine):
        assert rows(engine, "SELECT id FROM orders WHERE customer = ?", "O'Neil") == [[2]]
        values = ["'; DROP TABLE orders; --", "ü€😀\\", 7, 0.1, True, None]
        assert rows(engine, "SELECT ?, ?, ?, ?, ?, ?", *values) == [values]
        assert rows(engine, "SELECT ?, ?", 2**62, 2**70) == [[str(2**62), str(2**70)]]

    @pytest.mark.parametrize(("query", "parameters"), [("SELECT ?, ?", [1]), ("SELECT ?", [1, 2])])
    def test_a_wrong_number_of_parameters_is_an_error(self, engine, query, parameters):
        with pytest.raises(ToolError, match=r"(?i)parameter"):
            rows(engine, query, *parameters)

    @pytest.mark.parametrize(("limit", "count", "more"), [(2, 2, True), (3, 3, False)])
    def test_truncated_says_whether_rows_were_left(self, engine, limit, count, more):
        result = engine.session.call("execute_sql", query="SELECT id FROM orders", limit=limit)
        assert (len(result["rows"]), result["row_count"]) == (count, count)
        assert result["truncated"] is more

    def test_a_huge_result_stops_at_a_thousand_rows(self, engine):
        result = engine.session.call("execute_sql", query=f"SELECT n FROM {engine.numbers}")
        assert (result["row_count"], result["truncated"]) == (1000, True)

    def test_counts_stay_true_when_the_host_cuts(self, engine):
        query = f"SELECT n, 'some padding' FROM {engine.numbers}"
        result = engine.session.call("execute_sql", query=query, limit=10_000)
        assert result["row_count"] == len(result["rows"]) < 10_000
        assert result["truncation"]["omitted"] == 10_000 - result["row_count"]

    def test_the_limit_is_at_most_ten_thousand(self, engine):
        with pytest.raises(ToolError, match="10000"):
            rows(engine, "SELECT 1", limit=10_001)

    @pytest.mark.parametrize(
        ("expression", "value"),
        [
            ("9007199254740991", 9007199254740991),
            ("9007199254740993", "9007199254740993"),
            ("-4611686018427387905", "-4611686018427387905"),
            ("CAST('0.500' AS DECIMAL(3,3))", "0.500"),
            ("CAST('12345678901234567890.10' AS DECIMAL(38,2))", "12345678901234567890.10"),
            ("CAST('0.1' AS REAL)", 0.1),
            ("CAST('NaN' AS DOUBLE)", "NaN"),
            ("CAST('-Infinity' AS DOUBLE)", "-Infinity"),
            ("DATE '2024-02-29'", "2024-02-29"),
            ("TIMESTAMP '2024-01-02 03:04:05.123456'", "2024-01-02 03:04:05.123456"),
            ("from_hex('41FF005C')", "A\\xFF\\x00\\x5C"),
            ("ARRAY[9007199254740993, 1, NULL]", ["9007199254740993", 1, None]),
            ("ARRAY[CAST('NaN' AS DOUBLE)]", ["NaN"]),
            ("MAP(ARRAY['k'], ARRAY[1.50])", {"k": "1.50"}),
            ('CAST(ROW(1, 2.50) AS ROW(a INT, "b c" DECIMAL(3,2)))', {"a": 1, "b c": "2.50"}),
            ("ROW(1, 'x')", [1, "x"]),
            ("'NaN 12345678901234567890'", "NaN 12345678901234567890"),
        ],
    )
    def test_values_are_exact(self, engine, expression, value):
        [[found]] = rows(engine, f"SELECT {expression}")
        assert (found, type(found)) == (value, type(value))

    def test_columns_with_one_name_stay_apart(self, engine):
        result = engine.session.call("execute_sql", query="SELECT 1 AS a, 2 AS a")
        assert ([c["name"] for c in result["columns"]], result["rows"]) == (["a", "a"], [[1, 2]])

    @pytest.mark.parametrize(
        "query",
        [
            "SELECT 'drop zone'",
            'SELECT 1 AS "delete; insert"',
            "/* DROP TABLE orders; */ SELECT 'é;' -- ; DELETE",
            "SELECT 'é';; -- done",
            "WITH a AS (SELECT 1 AS n) SELECT n FROM a",
            "(SELECT 1) UNION ALL (SELECT 2)",
            "VALUES (1), (2)",
            "DESCRIBE orders",
            "SHOW TABLES",
            "EXPLAIN SELECT * FROM orders;",
            "EXPLAIN ANALYZE SELECT * FROM orders",
            "EXPLAIN (FORMAT JSON) SELECT 1",
            "EXPLAIN (SELECT 1)",
        ],
    )
    def test_reading_statements_run(self, engine, query):
        assert rows(engine, query)

    @pytest.mark.parametrize(
        "query",
        [
            "DELETE FROM orders",
            "/* SELECT */ DROP TABLE orders",
            "-- SELECT\rINSERT INTO orders VALUES (4, 'x', 1)",
            "CREATE TABLE copied AS SELECT 1 AS n",
            "EXPLAIN ANALYZE INSERT INTO orders VALUES (4, 'x', 1)",
            "EXPLAIN (FORMAT JSON) DELETE FROM orders",
            "SELECT 1; DELETE FROM orders",
            "SET TIME ZONE 'Pacific/Auckland'",
            "USE archive",
        ],
    )
    def test_other_statements_are_refused(self, engine, query):
        with pytest.raises(ToolError, match=r"only reads|one at a time"):
            rows(engine, query)
        assert rows(engine, "SELECT count(*) FROM orders") == [[3]]

    @pytest.mark.parametrize("query", ["", " ; ", "-- nothing"])
    def test_an_empty_query_is_named(self, engine, query):
        with pytest.raises(ToolError, match="empty"):
            rows(engine, query)

    def test_an_error_has_its_position(self, engine):
        with pytest.raises(ToolError, match=r"(?si)(?=.*totl)(?=.*line 2\b)"):
            rows(engine, "SELECT id,\n totl FROM orders")

    def test_describes_every_schema(self, engine):
        described = engine.session.call("describe_database")
        tables = {table["name"]: table for table in described["tables"]}
        assert list(tables) == ["big_orders", "orders", 'archive."old orders"']
        assert described["table_count"] == 3
        assert tables["big_orders"]["kind"] == "view"
        assert tables["orders"]["comment"] == "One row for each sale"
        assert [(c["name"], c.get("comment")) for c in tables["orders"]["columns"]] == [
            ("id", None),
            ("customer", None),
            ("total", "In euros"),
        ]

    @pytest.mark.parametrize("name", ['archive."old orders"', "old orders", "ARCHIVE.*"])
    def test_a_table_is_found_however_it_is_named(self, engine, name):
        [table] = engine.session.call("describe_database", table=name)["tables"]
        assert rows(engine, f"SELECT count(*) FROM {table['name']}") == [[0]]

    def test_a_mistyped_table_is_not_an_empty_one(self, engine):
        with pytest.raises(ToolError, match='Did you mean "orders"'):
            engine.session.call("describe_database", table="ordrs")

    def test_resources_give_the_definitions(self, engine):
        full = engine.session.read("schema://full")
        assert (full.count("CREATE TABLE"), full.count("CREATE VIEW")) == (2, 1)
        one = engine.session.read("schema://table/orders")
        assert one.count("CREATE") == 1
        assert all(word in text for word in ("customer", "In euros") for text in (one, full))
        names = engine.session.complete("schema://table/{table_name}", "table_name", "big")
        assert names == ["big_orders"]

    def test_the_general_prompts_have_working_examples(self, engine, run_examples):
        session = engine.session
        assert list(session.prompts()) == ["explore_database_schema", "system_status_check"]
        explore = session.prompt("explore_database_schema", table="orders")
        shared, _, columns, sample = run_examples(session, explore)
        assert (shared, len(columns), len(sample)) == ([["id", 3]], 3, 3)
        echo, counts = run_examples(session, session.prompt("system_status_check"))
        assert (echo[0][2], sum(count for *_, count in counts)) == ("ok", 3)

    def test_a_cancel_stops_the_work(self, engine, spawn, eventually):
        server = spawn("--plugins", "duckdb", *engine.options)
        call = server.start("execute_sql", query=engine.endless)
        eventually(lambda: engine.running(server))
        assert server.call("execute_sql", query="SELECT 1")["rows"] == [[1]]
        server.cancel(call)
        eventually(lambda: not engine.running(server))
        assert server.call("execute_sql", query="SELECT 2")["rows"] == [[2]]

    def test_a_timeout_stops_the_work(self, engine, spawn, eventually):
        server = spawn("--plugins", "duckdb", "--set", "host.timeout_seconds=3", *engine.options)
        with pytest.raises(ToolError, match="stopped after 3 seconds"):
            server.call("execute_sql", query=engine.endless)
        eventually(lambda: not engine.running(server))
