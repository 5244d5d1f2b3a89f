import json
import os
import signal
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest


class Inspector:
    def __init__(self, process, url):
        self.process = process
        self.address = urlsplit(url).netloc
        self.token = url.partition("#token=")[2]

    def open(self, path, body=None, **headers):
        connection = HTTPConnection(self.address, timeout=60)
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        connection.request("POST" if "/api/" in path else "GET", path, json.dumps(body), headers)
        return connection.getresponse()

    def ask(self, action, **body):
        return json.loads(self.open(f"/api/{action}", body).readlines()[-1])


@pytest.fixture
def inspect(background):
    return lambda *words: Inspector(*background("inspect", "--no-browser", *words))


def test_only_its_own_page_with_the_token_is_answered(inspect):
    inspector = inspect()
    port = inspector.address.partition(":")[2]
    for path in ("/api/catalog", "/api/news", "/api/request", "/api/reconnect"):
        assert inspector.open(path, Authorization="").status == 401
        assert inspector.open(path, Authorization="Bearer é").status == 401
        assert inspector.open(path, Origin="http://127.0.0.1").status == 403
        assert inspector.open(path, Origin="null").status == 403
        assert inspector.open(path, Host=f"elsewhere.test:{port}").status == 421
    assert inspector.open("/api/catalog", Origin=f"http://{inspector.address}").status == 200
    assert inspector.open("/../guard.py").status == 404

    page = inspector.open("/", Authorization="")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert inspector.token not in page.read().decode()
    sockets = psutil.Process(inspector.process.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


def test_it_inspects_a_server_at_a_url(inspect, background, sample):
    _host, url = background("run", "--transport=http", "--port=0", "--plugins=sample")
    inspector = inspect(url)
    catalog = inspector.ask("catalog")["result"]
    assert catalog["status"]["plugins"][0]["hidden"][0]["fix"] == "Buy some."
    listings = [tool["listing"] for tool in catalog["tools"]]
    assert catalog["bytes"] == len(json.dumps(listings, separators=(",", ":")))
    uri = "sample://greeting/{name}"
    reply = inspector.ask("request", kind="template", name=uri, arguments={"name": "A/B"})
    assert reply["result"]["contents"][0]["text"] == "Hello, A/B!"


def test_a_server_that_has_died_can_be_started_again(inspect, other_server):
    inspector = inspect("--", *other_server)
    assert "error" in inspector.ask("request", kind="tool", name="crash", arguments={})
    assert "error" in inspector.ask("catalog")
    assert inspector.ask("reconnect") == {"result": None}
    assert inspector.ask("catalog")["result"]["server"]["name"] == "geometry"


@pytest.mark.skipif(os.name == "nt", reason="signals")
def test_ctrl_c_ends_it_and_the_server_while_a_page_is_open(inspect):
    inspector = inspect()
    assert inspector.ask("news")["result"]["changed"]
    children = psutil.Process(inspector.process.pid).children()
    inspector.process.send_signal(signal.SIGINT)
    assert inspector.process.wait(60) == 0
    assert inspector.process.stdout.read() == "Ctrl-C stops it.\n"
    assert [child.is_running() for child in children] == [False]


def test_a_server_that_does_not_start_is_explained(background):
    with pytest.raises(AssertionError, match=r'(?s)No plugin "nope".*No MCP server answered'):
        background("inspect", "--no-browser", "--plugins=nope")
