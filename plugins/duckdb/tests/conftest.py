import json
import os
import re
import runpy
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import duckdb
import psutil
import pytest

from mcp_host.testing import Session
from mcp_host_duckdb.plugin import DuckDB

# A folder that is named on the command line is collected all the same.
collect_ignore = [] if os.environ.get("MCP_HOST_TRINO") == "1" else ["cluster"]

REPOSITORY = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def shop_statements():
    """The tables of the contract tests, in SQL that both engines take."""
    return [
        "CREATE TABLE orders (id BIGINT, customer VARCHAR, total DECIMAL(9,2))",
        "INSERT INTO orders VALUES (1, 'Ada', 10.50), (2, 'O''Neil', 0.10), (3, 'Ada', NULL)",
        "COMMENT ON TABLE orders IS 'One row for each sale'",
        "COMMENT ON COLUMN orders.total IS 'In euros'",
        "CREATE VIEW big_orders AS SELECT id FROM orders WHERE total > 5",
        "CREATE SCHEMA archive",
        'CREATE TABLE archive."old orders" (id BIGINT)',
    ]


@pytest.fixture(scope="session")
def make_database():
    def make(file, *statements):
        with duckdb.connect(file) as connection:
            for statement in statements:
                connection.execute(statement)
        return file

    return make


@pytest.fixture(scope="session")
def open_session(tmp_path_factory):
    """Like `serve`, for tests that share a server and so its worker."""

    def start(root, **settings):
        host = {"host.roots": [root], "host.cache_dir": tmp_path_factory.mktemp("cache")}
        return Session(DuckDB, settings=host | {f"duckdb.{k}": v for k, v in settings.items()})

    return start


@pytest.fixture(scope="session")
def shop(tmp_path_factory, make_database, open_session, shop_statements):
    root = tmp_path_factory.mktemp("shop")
    make_database(root / "shop.duckdb", *shop_statements)
    with open_session(root) as session:
        yield session


@pytest.fixture(scope="session")
def engine(shop):
    """What the contract tests run on. The cluster tests put Trino here."""

    def running(server):
        def is_busy(worker):
            try:
                return worker.cpu_percent(0.1) > 0 and sum(worker.cpu_times()[:2]) > 1
            except psutil.Error:
                return False

        return any(map(is_busy, psutil.Process(server.process.pid).children(recursive=True)))

    return SimpleNamespace(
        dialect="DuckDB",
        session=shop,
        options=["--set", f"duckdb.database={shop.root / 'shop.duckdb'}"],
        numbers="range(1, 100000000000) numbers(n)",
        endless="SELECT max(hash(n)) FROM range(1000000000000) numbers(n)",
        running=running,
    )


@pytest.fixture(scope="session")
def acoustic(tmp_path_factory, open_session):
    root = tmp_path_factory.mktemp("acoustic")
    example = runpy.run_path(str(REPOSITORY / "examples" / "make_database.py"))
    example["make"](root / "data" / "acoustic.duckdb")
    with open_session(root) as session:
        yield session


@pytest.fixture(scope="session")
def writer():
    """Another process that opens a database for writing, as dbt does, and holds it in the block."""

    @contextmanager
    def hold(file, statement="SELECT 1"):
        time.sleep(1)  # the promise: the file is free a second after our last query
        code = (
            "import duckdb, sys; database = duckdb.connect(sys.argv[1]); "
            "database.execute(sys.argv[2]); print('open', flush=True); sys.stdin.read(); "
            "database.close()"
        )
        command = [sys.executable, "-c", code, file, statement]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline().strip() == b"open"
            yield process

    return hold


@pytest.fixture(scope="session")
def eventually():
    def wait(happened, seconds=60):
        deadline = time.monotonic() + seconds
        while not happened():
            assert time.monotonic() < deadline, "It never happened."
            time.sleep(0.05)

    return wait


@pytest.fixture(scope="session")
def run_examples():
    """Runs each SQL example of a prompt with its parameters, and returns the rows of each."""

    def run(session, prompt):
        examples = re.findall(r"```sql\n(.*?)\n```(?:\nparameters: ([^\n]*))?", prompt, re.DOTALL)
        assert len(examples) == prompt.count("```sql") > 0
        return [
            session.call("execute_sql", query=sql, parameters=json.loads(values or "[]"))["rows"]
            for sql, values in examples
        ]

    return run
