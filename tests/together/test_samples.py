"""A plugin that uses every hook and service, and a settings file as users have stored it."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from mcp_host import ToolError
from mcp_host.testing import Session, check_plugin

SAMPLES = Path(__file__).parent / "samples"
Ledger = runpy.run_path(str(SAMPLES / "ledger.py"))["Ledger"]
TITLE, HEADER = "Ledger for 2024\r\n\r\n", "day;payee;amount\r\n"
ENTRIES = ["13.01.2024;Café Noël;1.234,50\r\n", "14.01.2024;Müller;-4,25\r\n"]
TEXT = TITLE + HEADER + "".join(ENTRIES)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "ledger.csv").write_bytes(TEXT.encode("cp1252"))
    return tmp_path / "ledger.csv"


@pytest.fixture(params=["modern", "legacy"])
def ledger(request, serve, file):
    return serve(
        Ledger,
        settings={"ledger.file": file, "ledger.token": "hunter2"},
        env={"OLD_LEDGER_CURRENCY": "CHF"},
        era=request.param,
        answer=lambda message, schema: {"sure": message == "Remove line 4?"},
    )


def test_a_plugin_reads_tables(ledger):
    assert ledger.call("ledger_layout") == {
        "file": "ledger.csv",
        "bytes": len(TEXT),
        "encoding": "windows-1252",
        "delimiter": ";",
        "newline": "\r\n",
        "columns": ["day", "payee", "amount"],
        "first_line": 4,
        "margins": [TITLE, HEADER, ""],
    }
    with_footer = ledger.call("ledger_layout", options={"skip_footer_rows": 1})
    assert with_footer["margins"] == [TITLE, HEADER, ENTRIES[1]]
    assert ledger.call("ledger_rows")["rows"] == [entry.strip().split(";") for entry in ENTRIES]
    total = ledger.call("ledger_total", name="amount")
    assert (total["total"], total["kind"], total["row_count"]) == ("1230.25", "decimal", 2)
    assert total["currency"] == "CHF"
    assert any("1252" in warning for warning in total["warnings"])
    query = ledger.call("ledger_sql", name="amount")
    assert duckdb.sql(query).fetchall() == [(Decimal("1230.25"),)]


def test_a_plugin_asks_and_writes(ledger, file):
    ledger.call("ledger_total", name="amount", output_file="total.txt")
    assert (ledger.root / "total.txt").read_text() == "1230.25"
    assert ledger.call("ledger_remove", line=5) == "kept"
    assert ledger.call("ledger_remove", line=4) == "removed"
    assert file.read_bytes() == (TITLE + HEADER + ENTRIES[1]).encode("cp1252")


def test_a_plugin_uses_every_hook_and_service(ledger):
    assert ledger.call("ledger_services") == {
        "size": len(TEXT),
        "entry": "built",
        "writable": True,
        "in_root": True,
        "serves": [True, False],
        "fits": True,
        "timeout_seconds": 120,
    }
    assert ledger.call("ledger_echo", count=3) == {"count": 3}
    with pytest.raises(ToolError, match="Open an account"):
        ledger.call("ledger_upload")
    rows = ledger.tools()["ledger_rows"]
    assert "prefer ledger_total" in rows["description"]
    assert "ledger_upload" not in rows["description"]
    assert rows["inputSchema"]["properties"]["offset"]["description"] == "How many to pass over."
    assert {"ledger://files", "ledger://column/amount"} <= set(ledger.resources())
    assert ledger.read("ledger://files") == {"result": ["ledger.csv"]}
    assert ledger.read("ledger://column/day") == "date"
    with pytest.raises(ToolError, match='Did you mean "amount"'):
        ledger.read("ledger://column/amont")
    assert ledger.prompt("audit", name="day") == "Check day.\nI will call ledger_total."
    assert ledger.complete("audit", "name", "pay") == ["payee"]
    assert "hunter2" not in json.dumps(ledger.status("ledger"))


def test_a_plugin_is_paged_and_kept_from_writing(serve, file):
    file.write_text("payee,amount\n" + "".join(f"payee {n},{n}\n" for n in range(5000)))
    ledger = serve(Ledger, settings={"ledger.file": file, "host.read_only": True})
    page = ledger.call("ledger_rows")
    assert page["has_more"]
    assert page["truncation"]["next_offset"] == page["returned_rows"] == len(page["rows"])
    with pytest.raises(ToolError, match="output_file"):
        ledger.call("ledger_total", name="amount", output_file="total.txt")


def test_a_plugin_passes_the_contract_and_is_closed(tmp_path, tmp_path_factory):
    check_plugin(Ledger)
    plugin = Ledger()
    settings = {"host.roots": [tmp_path], "host.cache_dir": tmp_path_factory.mktemp("cache")}
    with Session(plugin, settings=settings):
        assert not plugin.closed
    assert plugin.closed


def test_a_version_1_settings_file_opens_whole(examples, tmp_path_factory):
    home = tmp_path_factory.mktemp("home").resolve()
    (home / "reports").mkdir()
    shutil.copytree(examples, home / "data")
    config = Path(shutil.copy(SAMPLES / "mcp-host.toml", home))
    env = os.environ | {"HOME": str(home), "USERPROFILE": str(home)}
    command = [sys.executable, "-m", "mcp_host", "plugins", "--json", "--config", config]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    status = json.loads(done.stdout)
    assert status["roots"] == [str(home / "data"), str(home / "reports")]
    shown = {plugin["name"]: plugin.get("settings") for plugin in status["plugins"]}
    shown["host"] = status["host"]["settings"]
    stored = tomllib.loads(config.read_text(encoding="utf-8"))
    # A relative path starts at the file's folder.
    stored["host"] |= {"roots": status["roots"], "cache_dir": str(home / "cache")}
    stored["duckdb"]["database"] = str(home / "data" / "acoustic.duckdb")
    stored["icf"]["paths"] = [str(home / "data" / "handbook.icf")]
    for section in ("host", "csv", "files", "duckdb", "qsv", "icf"):
        assert {key: shown[section][key] for key in stored[section]} == stored[section]
    assert "not_installed" in done.stderr
