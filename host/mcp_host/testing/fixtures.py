"""pytest fixtures. Both serve `tmp_path`, and keep the cache, versions and config apart."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from mcp_host.testing.process import ServerProcess
from mcp_host.testing.session import Session


@pytest.fixture
def serve(
    tmp_path: Path, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., Session]]:
    """`serve(*plugins, settings={"plugin.key": value})` returns a `Session` in this process."""
    defaults = {"host.roots": [tmp_path], "host.cache_dir": tmp_path_factory.mktemp("cache")}
    defaults["host.state_dir"] = tmp_path_factory.mktemp("state")
    with ExitStack() as stack:

        def start(
            *plugins: Any, settings: Mapping[str, Any] | None = None, **options: Any
        ) -> Session:
            return stack.enter_context(
                Session(*plugins, settings=defaults | dict(settings or {}), **options)
            )

        yield start


@pytest.fixture
def spawn(
    tmp_path: Path, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., ServerProcess]]:
    """`spawn("--plugins", "csv")` returns a `ServerProcess`: `mcp-host run` on real pipes."""
    private = tmp_path_factory.mktemp("private")
    (private / "mcp-host.toml").touch()
    folders = {
        "MCP_HOST_CACHE_DIR": str(private / "cache"),
        "MCP_HOST_STATE_DIR": str(private / "state"),
    }
    run = [sys.executable, "-m", "mcp_host", "run"]
    with ExitStack() as stack:

        def start(
            *arguments: str | Path,
            command: Sequence[str | Path] = run,
            env: Mapping[str, str] | None = None,
            **options: Any,
        ) -> ServerProcess:
            words = [*command, *arguments, "--config", private / "mcp-host.toml"]
            variables = {**os.environ, **folders, **(env or {})}
            return stack.enter_context(ServerProcess(words, cwd=tmp_path, env=variables, **options))

        yield start
