"""Finding the database, describing it, and sharing it with the user's own programs."""

import json
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime

import psutil
import pytest

from mcp_host import ToolError
from mcp_host.testing import check_plugin
from mcp_host_duckdb.plugin import DuckDB

ONE = "CREATE TABLE t AS SELECT 1 AS n"
ENDLESS = "SELECT max(hash(n)) FROM range(1000000000000) numbers(n)"
SLOW_TO_BIND = "FROM range(levenshtein(repeat('a', 900000), repeat('b', 900000)))"


def read(session):
    return session.call("execute_sql", query="SELECT n FROM t ORDER BY n")["rows"]


def workers_of(server):
    """Not every descendant: on Windows the server itself is the child of a launcher."""
    family = psutil.Process(server.process.pid).children(recursive=True)
    return [process for process in family if "mcp_host.workers.child" in process.cmdline()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_keeps_the_plugin_contract():
    check_plugin(DuckDB)


def test_the_tool_list_is_small(shop):
    tools = [tool for name, tool in shop.tools().items() if name != "host_status"]
    assert len(json.dumps(tools, separators=(",", ":"))) <= 4500


def test_without_a_database_its_parts_are_hidden_until_one_appears(serve, tmp_path, make_database):
    session = serve(DuckDB)
    assert set(session.tools()) == {"host_status", "query_files", "get_current_time"}
    assert (session.resources(), session.prompts()) == ([], {})
    with pytest.raises(ToolError, match=r"--set duckdb\.database=FILE"):
        read(session)
    make_database(tmp_path / "new.duckdb", ONE)
    session.host.refresh()
    assert read(session) == [[1]]


def test_with_several_databases_the_setting_chooses(serve, tmp_path, make_database):
    (tmp_path / "data").mkdir()
    make_database(tmp_path / "a.duckdb")
    chosen = make_database(tmp_path / "data" / "b.duckdb", ONE)
    with pytest.raises(ToolError, match=r"2 DuckDB files: a\.duckdb, data/b\.duckdb.*duckdb\.data"):
        read(serve(DuckDB))
    assert read(serve(DuckDB, settings={"duckdb.database": chosen})) == [[1]]


@pytest.mark.parametrize(("name", "why"), [("no.duckdb", "not exist"), ("a.csv", "not a DuckDB")])
def test_a_wrong_file_is_named(serve, tmp_path, name, why):
    (tmp_path / "a.csv").write_text("n\n1\n")
    with pytest.raises(ToolError, match=why):
        read(serve(DuckDB, settings={"duckdb.database": tmp_path / name}))
    assert [file.name for file in tmp_path.iterdir()] == ["a.csv"]


def test_a_link_to_a_database_outside_is_not_taken(serve, tmp_path, shop):
    try:
        (tmp_path / "link.duckdb").symlink_to(shop.root / "shop.duckdb")
    except OSError:
        pytest.skip("needs the right to make links")
    assert "execute_sql" not in serve(DuckDB).tools()


@pytest.mark.parametrize("name", ["memory.duckdb", "it's [v1.2] é.duckdb", "main.db"])
def test_any_file_name_works(serve, tmp_path, make_database, name):
    make_database(tmp_path / "plain.duckdb", ONE).rename(tmp_path / name)
    assert read(serve(DuckDB, settings={"duckdb.database": tmp_path / name})) == [[1]]


def test_a_writer_gets_the_file_and_we_see_its_changes(
    serve, tmp_path, make_database, writer, eventually
):
    file = make_database(tmp_path / "a.duckdb", ONE)
    session = serve(DuckDB, settings={"duckdb.lock_wait_seconds": 0.1})
    assert read(session) == [[1]]
    for failing in ("SELECT 'x'::INT FROM t", "FROM nowhere"):
        with pytest.raises(ToolError):
            session.call("execute_sql", query=failing)
    session.call("execute_sql", query="FROM t, range(100000000)", limit=1)
    with writer(file, "INSERT INTO t VALUES (2)") as process:
        session.host.refresh()
        holder = "" if sys.platform == "win32" else r"PID \d+"  # Wine does not tell
        with pytest.raises(ToolError, match=rf"open for writing in .*{holder}.* Try again"):
            read(session)
    assert (process.returncode, read(session)) == (0, [[1], [2]])
    newer = make_database(tmp_path / "next.db", "CREATE TABLE t AS SELECT 9 AS n")

    def replace_file():
        with suppress(PermissionError):  # Windows refuses until the server has let go
            return newer.replace(file)

    eventually(replace_file)
    assert read(session) == [[9]]


def test_a_query_waits_for_a_writer_to_finish(serve, tmp_path, make_database, writer):
    file = make_database(tmp_path / "a.duckdb", ONE)
    session = serve(DuckDB, settings={"duckdb.lock_wait_seconds": 60})
    with writer(file, "INSERT INTO t VALUES (2)") as process:
        threading.Timer(0.3, process.stdin.close).start()
        assert read(session) == [[1], [2]]


def test_what_a_killed_writer_committed_is_read(serve, tmp_path, make_database, writer):
    file = make_database(tmp_path / "a.duckdb", ONE)
    with writer(file, "INSERT INTO t VALUES (2)") as process:
        psutil.Process(process.pid).kill()
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert read(serve(DuckDB)) == [[1], [2]]
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_exhausting_memory_is_an_error_and_the_server_lives(serve, tmp_path, make_database):
    make_database(tmp_path / "a.duckdb", ONE)
    session = serve(DuckDB, settings={"duckdb.max_memory_mb": 256})
    for greedy in ("len(range(60000000 + n)) FROM t", "list(range) FROM range(100000000)"):
        with pytest.raises(ToolError, match=r"duckdb\.max_memory_mb"):
            session.call("execute_sql", query=f"SELECT {greedy}")
        assert read(session) == [[1]]


def test_a_sort_larger_than_memory_spills_outside_the_root(serve, tmp_path, make_database):
    file = make_database(tmp_path / "a.duckdb", ONE)
    session = serve(DuckDB, settings={"duckdb.max_memory_mb": 400})
    query = "SELECT count(*) FROM (SELECT DISTINCT hash(n), n FROM range(10000000) t(n))"
    assert session.call("execute_sql", query=query)["rows"] == [[10_000_000]]
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("query", [ENDLESS, f"PIVOT ({ENDLESS}) t(n) ON n", SLOW_TO_BIND])
def test_workers_die_with_a_killed_server(engine, spawn, eventually, query):
    server = spawn("--plugins", "duckdb", *engine.options)
    server.start("execute_sql", query=query)
    eventually(lambda: engine.running(server))
    server.call("execute_sql", query="SELECT 1")
    workers = workers_of(server)
    assert len(workers) >= 2
    server.process.kill()
    eventually(lambda: all(map(has_ended, workers)), seconds=10)


def test_a_worker_that_dies_is_replaced(engine, spawn, eventually, tmp_path):
    (tmp_path / "duckdb.py").write_text("raise SystemExit('The root is not on the import path.')")
    server = spawn(*engine.options, command=[sys.executable, "-P", "-m", "mcp_host", "run"])
    call = server.start("execute_sql", query=ENDLESS)
    eventually(lambda: workers_of(server) and engine.running(server))
    for worker in workers_of(server):
        with suppress(psutil.NoSuchProcess):  # on Windows, one ends with its launcher
            worker.kill()
    with pytest.raises(ToolError, match="The query crashed"):
        server.finish(call)
    assert server.call("execute_sql", query="SELECT 1")["rows"] == [[1]]


@pytest.mark.parametrize("before", [[], ["--readonly", "--db-path"]])
def test_the_launcher_serves_its_file(shop, spawn, before):
    launcher = [sys.executable, "-c", "from mcp_host_duckdb.launcher import main; main()"]
    server = spawn(*before, shop.root / "shop.duckdb", command=launcher)
    assert server.call("execute_sql", query="SELECT count(*) FROM orders")["rows"] == [[3]]
    assert server.tools()["query_files"]["annotations"]["readOnlyHint"] is bool(before)


def test_describes_keys_defaults_and_row_estimates(acoustic):
    [location] = acoustic.call("describe_database", table="location")["tables"]
    assert location["estimated_rows"] == 7
    assert location["constraints"] == [
        "PRIMARY KEY(id)",
        "FOREIGN KEY (dataset_id) REFERENCES dataset(id)",
    ]
    assert location["columns"][3] == {"name": "latitude", "type": "DECIMAL(10,7)", "not_null": True}
    assert "default" in location["columns"][-1]


def test_five_hundred_tables_are_all_named(serve, tmp_path, make_database):
    columns = ", ".join(f"column_{n} INT" for n in range(20))
    tables = (f"CREATE TABLE staging_customer_{n:03} ({columns})" for n in range(500))
    make_database(tmp_path / "a.duckdb", "BEGIN", *tables, "COMMIT")
    session = serve(DuckDB)
    everything = session.call("describe_database")
    assert len(everything["tables"]) == everything["table_count"] == 500
    assert "pattern" in everything["warnings"][0]
    fifty = session.call("describe_database", table="*_1[0-4]?")["tables"]
    assert [len(table["column_names"]) for table in fifty] == [20] * 50
    ten = session.call("describe_database", table="*_12?")
    assert ([len(t["columns"]) for t in ten["tables"]], ten.get("warnings")) == ([20] * 10, None)


def test_an_empty_database_says_so(serve, tmp_path, make_database):
    make_database(tmp_path / "a.duckdb")
    session = serve(DuckDB)
    assert session.call("describe_database")["tables"] == []
    assert "no tables" in session.read("schema://full")


def test_the_time_is_one_moment_in_two_forms(shop):
    before = int(time.time())
    now = shop.call("get_current_time")
    assert before <= now["unix"] <= time.time()
    moment = datetime.fromisoformat(now["time"])
    assert (moment.timestamp(), bool(moment.tzinfo), bool(now["timezone"])) == (now["unix"], 1, 1)
