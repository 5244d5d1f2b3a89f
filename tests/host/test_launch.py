"""What makes a launch quick changes nothing that is served."""

import json

PLUGIN = """
    import os
    from typing import Literal
    from pydantic import BaseModel
    from mcp_host import Tool, hookimpl

    cache_schemas = {caches}

    class Settings(BaseModel):
        unit: str = "m"

    @hookimpl
    def mcp_settings():
        return Settings

    @hookimpl
    def mcp_tools(settings):
        # Reading the environment breaks the promise, and so shows when a schema is derived.
        def measure(unit: Literal[settings.unit, os.environ["OTHER"]], times: int = 2) -> int:
            "Measure."
            return times

        return [Tool(measure, read_only=True)]
"""


def units(cli, other, *more):
    listed = json.loads(cli("tools", "measure", "--json", *more, env={"OTHER": other}).stdout)
    assert listed["outputSchema"]["properties"] == {"result": {"type": "integer"}}
    return listed["inputSchema"]["properties"]["unit"]["enum"]


def test_cached_schemas_last_until_the_code_or_the_settings_change(install, cli, site):
    install("ruler", PLUGIN.format(caches=True))
    assert units(cli, "ft") == ["m", "ft"]
    assert units(cli, "yd") == ["m", "ft"]
    assert units(cli, "yd", "--set=ruler.unit=km") == ["km", "yd"]
    source = site / "sample_ruler.py"
    source.write_text(source.read_text().replace('"m"', '"cm"'))
    assert units(cli, "in") == ["cm", "in"]
    source.write_text(source.read_text() + "\n")
    assert units(cli, "mi") == ["cm", "mi"]


def test_schemas_are_cached_only_for_a_plugin_that_asks(install, cli):
    install("ruler", PLUGIN.format(caches=False))
    assert [units(cli, "ft"), units(cli, "yd")] == [["m", "ft"], ["m", "yd"]]


def test_a_tool_with_a_cached_schema_checks_its_arguments(install, cli):
    install("ruler", PLUGIN.format(caches=True))
    units(cli, "ft")
    env = {"OTHER": "ft"}
    assert "3" in cli("call", "measure", "unit=ft", "times=3", env=env).stdout
    refused = cli("call", "measure", "unit=kg", env=env)
    assert "Choices: m, ft" in refused.stdout + refused.stderr


def test_a_cache_that_cannot_be_written_stops_no_launch(install, cli, tmp_path):
    install("ruler", PLUGIN.format(caches=True))
    (tmp_path / "file").touch()
    assert units(cli, "ft", f"--set=host.cache_dir={tmp_path / 'file'}") == ["m", "ft"]
