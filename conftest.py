import pytest


@pytest.fixture(scope="session", autouse=True)
def private_state_folder(tmp_path_factory):
    """No `mcp-host` that a test starts keeps versions among the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCP_HOST_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield
