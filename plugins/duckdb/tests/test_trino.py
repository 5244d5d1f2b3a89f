"""What can be checked of Trino without a cluster. The rest is in cluster/."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mcp_host import ToolError
from mcp_host_duckdb import detection
from mcp_host_duckdb.plugin import DuckDB
from mcp_host_duckdb.trino.read_only import check_read_only
from mcp_host_duckdb.trino.values import row_encoder


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_start_up_does_not_contact_the_cluster(serve):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/hive"
        tools = serve(DuckDB, settings={"duckdb.trino_url": url}).tools()
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "Trino SQL" in tools["execute_sql"]["description"]
    assert tools["execute_sql"]["annotations"]["openWorldHint"]


@pytest.mark.parametrize("variable", ["PASSWORD", "TOKEN"])
def test_a_cluster_that_is_down_is_named_and_its_secret_is_not(serve, closed_port, variable):
    url = f"https://127.0.0.1:{closed_port}/hive"
    env = {f"MCP_HOST_DUCKDB_TRINO_{variable}": "hunter2"}
    session = serve(DuckDB, settings={"duckdb.trino_url": url}, env=env)
    with pytest.raises(ToolError, match=f"Trino at {url} cannot be reached") as caught:
        session.call("execute_sql", query="SELECT 1")
    assert "hunter2" not in f"{caught.value} {session.call('host_status')}"


@pytest.mark.parametrize("status", [200, 401, 404])
def test_an_answer_that_is_not_trinos_is_explained_without_its_body(serve, status):
    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"<p>Authorization: hunter2</p>")

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_port}/hive"
        session = serve(DuckDB, settings={"duckdb.trino_url": url})
        with pytest.raises(ToolError, match=r"Trino at .*duckdb\.trino_url") as caught:
            session.call("execute_sql", query="SELECT 1")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trino_url": "https://ada:hunter2@localhost/hive"}, "no credentials"),
        ({"trino_url": "http://localhost/hive", "trino_password": "hunter2"}, "only over TLS"),
        ({"trino_url": "https://localhost/hive", "trino_token": "hunter2\n"}, "line break"),
        ({"trino_url": "https://localhost:hunter2/hive"}, "HOST:PORT/CATALOG"),
        ({"trino_url": "localhost:8080/hive"}, "HOST:PORT/CATALOG"),
        ({"trino_url": "http://localhost:8080"}, "HOST:PORT/CATALOG"),
        ({"trino_url": "http://localhost/hive", "database": "a.duckdb"}, "not both"),
    ],
)
def test_wrong_settings_are_explained_without_their_values(serve, settings, message):
    with pytest.raises(Exception, match=message) as caught:
        serve(DuckDB, settings={f"duckdb.{key}": value for key, value in settings.items()})
    assert "hunter2" not in str(caught.value)


def test_without_the_client_the_fix_is_the_extra(serve, monkeypatch, closed_port):
    monkeypatch.setattr(detection, "find_spec", lambda _name: None)
    session = serve(DuckDB, settings={"duckdb.trino_url": f"http://127.0.0.1:{closed_port}/hive"})
    with pytest.raises(ToolError, match=r"\.\[trino\]"):
        session.call("execute_sql", query="SELECT 1")


@pytest.mark.parametrize(
    "query",
    [
        "CALL system.runtime.kill_query(query_id => 'x')",
        "EXECUTE IMMEDIATE 'DROP TABLE t'",
        "ANALYZE t",
        "EXPLAIN ANALYZE VERBOSE DELETE FROM t",
        "EXPLAIN ANALYZE EXPLAIN ANALYZE DELETE FROM t",
        "/* /* */ DROP TABLE t -- */ SELECT 1",
        "SELECT * FROM TABLE(pg.system.query(query => 'DELETE FROM t RETURNING 1'))",
        'SELECT * FROM table /**/ ("pg"."system"."query"(\'x\'))',
    ],
)
def test_only_reading_statements_are_sent(query):
    with pytest.raises(ToolError, match="only reads"):
        check_read_only(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 'it''s; TABLE(f('",
        "SELECT * FROM TABLE(exclude_columns(input => TABLE(a.t), columns => DESCRIPTOR(c)))",
        "EXPLAIN (TYPE IO, FORMAT JSON) SELECT 1",
    ],
)
def test_reading_statements_are_sent_as_they_are(query):
    assert check_read_only(f"{query}; -- done") == query


def test_nested_values_follow_their_type():
    encode = row_encoder(
        [
            'array(row("a, (b)" varbinary, at timestamp(3) with time zone))',
            "row(time with time zone, interval day to second)",
            "map(varchar, row(n decimal(3, 1)))",
        ]
    )
    row = [[["/w==", "noon"], None], ["1:00", "2 days"], {"k": ["1.0"]}]
    assert json.loads(encode(row)) == [
        [{"a, (b)": "\\xFF", "at": "noon"}, None],
        ["1:00", "2 days"],
        {"k": {"n": "1.0"}},
    ]
