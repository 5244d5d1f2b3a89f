"""The official suite's server scenarios, over HTTP on loopback."""

import json
import os
import re
import subprocess
import time

import pytest

SAMPLING = "The protocol has deprecated sampling."
ROOTS = "The protocol has deprecated roots; the folders come from --root."
LOGGING = "The protocol has deprecated its logging; the host logs to stderr."

# The scored scenarios that fail. The suite also objects if one of them passes.
DEPRECATED = {
    "2025-11-25": {
        "logging-set-level": LOGGING,
        "tools-call-with-logging": LOGGING,
        "tools-call-sampling": SAMPLING,
    },
    "2026-07-28": {
        "input-required-result-basic-sampling": SAMPLING,
        "input-required-result-basic-list-roots": ROOTS,
        "input-required-result-multiple-input-requests": f"{SAMPLING} {ROOTS}",
        "input-required-result-capability-check": f"It wants a sampling request. {SAMPLING}",
    },
}
# These are not scored, and fail: the tasks extension, and resuming a stream that was cut.
NOT_OFFERED = ("tasks-", "server-sse-polling")
SCENARIOS_RUN = {"2025-11-25": 33, "2026-07-28": 50}


@pytest.fixture(scope="module")
def url(server, tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "stderr"
    command = [server["command"], *server["args"], "--transport=http", "--port=0"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("MCP_HOST_")}
    with (
        log.open("w") as stream,
        subprocess.Popen(command, env=env | server["env"], stderr=stream) as process,
    ):
        try:
            while not (found := re.search(r"http://\S+/mcp", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            yield found[0]
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize("revision", DEPRECATED)
def test_every_scenario_passes_but_those_of_deprecated_features(official, url, tmp_path, revision):
    baseline = tmp_path / "baseline.yml"
    baseline.write_text(json.dumps({"server": list(DEPRECATED[revision])}))
    options = ["--requirements", revision, "--expected-failures", baseline]
    run = official("conformance", "server", "--url", url, *options, "--output-dir", tmp_path)
    results = {
        re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.+", file.parent.name)[1]: file
        for file in tmp_path.glob("*/checks.json")
    }
    assert len(results) == SCENARIOS_RUN[revision], run.stdout + run.stderr
    complaints = {
        scenario: f"{check['id']}: {check.get('errorMessage')}"
        for scenario, file in results.items()
        for check in json.loads(file.read_bytes())
        if check["status"] in ("FAILURE", "WARNING") and not scenario.startswith(NOT_OFFERED)
    }
    assert complaints.keys() == DEPRECATED[revision].keys(), complaints
    assert run.returncode == 0, run.stdout + run.stderr
