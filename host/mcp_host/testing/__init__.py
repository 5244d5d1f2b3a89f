"""For a plugin's tests. With mcp-host installed, pytest finds the `serve` fixture by itself.

def test_greets(serve):
    assert serve(mcp_host_hello).call("greet", name="Ada") == "Hello, Ada!"

def test_keeps_the_contract():
    check_plugin(mcp_host_hello)
"""

from importlib.util import find_spec

from mcp_host.testing.contract import check_plugin
from mcp_host.testing.process import ServerProcess
from mcp_host.testing.session import Session

__all__ = ["ServerProcess", "Session", "check_plugin"]

if find_spec("pytest"):  # only the fixtures need it
    from mcp_host.testing.fixtures import serve, spawn

    __all__ += ["serve", "spawn"]
