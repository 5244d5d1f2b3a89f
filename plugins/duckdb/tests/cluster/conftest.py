"""A Trino coordinator and two workers on loopback, installed from conda-forge."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest
import requests
from trino import dbapi, exceptions

import programs

# As docs/plugins/trino.md shows it, plus a user who may write.
RULES = {
    "catalogs": [{"user": "admin", "allow": "all"}, {"user": "mcp-host", "allow": "read-only"}]
}
CONNECTORS = ("memory", "tpch")


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


def write_properties(file, properties):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


def start_node(prefix, folder, port, coordinator_port):
    server = prefix / "opt" / "trino-server"
    is_coordinator = port == coordinator_port
    config = {
        "coordinator": str(is_coordinator).lower(),
        "discovery.uri": f"http://127.0.0.1:{coordinator_port}",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "node.environment": "test",
        "node.id": folder.name,
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "plugin.dir": "plugin",
    }
    config |= {"node-scheduler.include-coordinator": "false"} if is_coordinator else {}
    write_properties(folder / "etc" / "config.properties", config)
    write_properties(
        folder / "etc" / "access-control.properties",
        {"access-control.name": "file", "security.config-file": "etc/rules.json"},
    )
    (folder / "etc" / "rules.json").write_text(json.dumps(RULES))
    (folder / "plugin").mkdir()
    for name in CONNECTORS:
        write_properties(folder / "etc/catalog" / f"{name}.properties", {"connector.name": name})
        (folder / "plugin" / name).symlink_to(server / "plugin" / name)
    command = [
        shutil.which("java", path=programs.search_path(prefix)),
        *("-Xmx1G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"),
        *("-Dconfig=etc/config.properties", "-cp", server / "lib" / "*"),
        "io.trino.server.TrinoServer",
    ]
    with (folder / "log.txt").open("w") as log:
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, shop_statements):
    prefix = programs.conda_prefix("trino-server=434", "openjdk=17")
    if prefix is None:
        pytest.fail("Installing Trino takes micromamba, mamba, conda or pixi.")
    home, ports = tmp_path_factory.mktemp("trino"), free_ports(3)

    def as_user(user, statement):
        with dbapi.connect("127.0.0.1", ports[0], user, catalog="memory", schema="default") as link:
            return link.cursor().execute(statement).fetchall()

    def is_ready():
        with suppress(exceptions.Error, exceptions.HttpError, requests.RequestException):
            active = "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'"
            return as_user("admin", active) == [[3]]

    with ExitStack() as stack:
        nodes = []
        for name, port in zip(("coordinator", "worker-1", "worker-2"), ports, strict=True):
            nodes.append(stack.enter_context(start_node(prefix, home / name, port, ports[0])))
            stack.callback(nodes[-1].kill)
        deadline = time.monotonic() + 400
        while not is_ready():
            is_starting = time.monotonic() < deadline and all(n.poll() is None for n in nodes)
            assert is_starting, f"Trino did not start. Its logs are in {home}."
            time.sleep(1)
        for statement in shop_statements:
            as_user("admin", statement)
        yield SimpleNamespace(url=f"http://127.0.0.1:{ports[0]}/memory/default", as_user=as_user)


@pytest.fixture(scope="session")
def engine(cluster, open_session, tmp_path_factory):
    def running(_server=None):
        unfinished = (
            "SELECT query_id FROM system.runtime.queries "
            "WHERE source = 'mcp-host' AND state NOT IN ('FINISHED', 'FAILED')"
        )
        return bool(cluster.as_user("admin", unfinished))

    with open_session(tmp_path_factory.mktemp("root"), trino_url=cluster.url) as session:
        yield SimpleNamespace(
            dialect="Trino",
            session=session,
            options=["--set", f"duckdb.trino_url={cluster.url}"],
            numbers="(SELECT orderkey AS n FROM tpch.sf1000.orders)",
            endless="SELECT max(comment) FROM tpch.sf100000.orders",
            running=running,
        )
