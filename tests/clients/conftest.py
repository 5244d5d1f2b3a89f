"""Real clients, each with an empty environment, a home of its own and no network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from programs import node_path, npm_package

from .scripted_model import PORT

MODEL = f"http://127.0.0.1:{PORT}"
CODEX_CONFIG = f"""
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{MODEL}/v1"
wire_api = "responses"
"""
GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


class Client:
    """Set up by `mcp-host install`, as a user would, to serve the folder `data`."""

    def __init__(self, folder, name, command, config_file, config, **variables):
        self.data, self.config = folder / "data", folder / "home" / config_file
        self.data.mkdir()
        self.config.parent.mkdir(parents=True)
        self.config.write_text(config)
        self._command = command
        path = f"{node_path()}:/usr/sbin:/sbin"
        self._env = {"HOME": str(folder / "home"), "PATH": path, **variables}
        self._python("-m", "mcp_host", "install", name, f"--root={self.data}")

    def last_request(self, calls):
        """What the model was sent after it had made these calls."""
        model = Path(__file__).with_name("scripted_model.py")
        return json.loads(self._python(model, json.dumps(calls), *self._command))

    def _python(self, *words):
        isolated = ["unshare", "--map-root-user", "--net", sys.executable, *map(str, words)]
        return subprocess.check_output(isolated, cwd=self.data, env=self._env, text=True)


@pytest.fixture(autouse=True, scope="session")
def namespaces():
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no network namespace can be made")


@pytest.fixture
def codex(tmp_path):
    program = npm_package("@openai/codex", "0.177.3").parents[1] / ".bin" / "codex"
    command = [program, "exec", "--skip-git-repo-check", "Go."]
    return Client(tmp_path, "codex", command, ".codex/config.toml", CODEX_CONFIG)


@pytest.fixture
def gemini(tmp_path):
    program = npm_package("@google/gemini-cli", "0.72.0").parents[1] / ".bin" / "gemini"
    command = [program, "--skip-trust", "--model=gemini-2.5-flash", "--prompt=Go."]
    variables = {"GOOGLE_GEMINI_BASE_URL": MODEL, "GEMINI_API_KEY": "none"}
    settings = json.dumps(GEMINI_SETTINGS)
    return Client(tmp_path, "gemini", command, ".gemini/settings.json", settings, **variables)
