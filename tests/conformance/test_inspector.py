"""The official Inspector's command line, over stdio."""

import json

import pytest


@pytest.fixture(params=["legacy", "modern"])
def inspect(request, official, server, tmp_path):
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"host": server}}))
    options = ["--cli", "--config", config, "--server", "host", "--format", "json"]

    def run(method, *arguments, exit_code=0):
        era = ["--protocol-era", request.param]
        done = official("inspector", *options, *era, "--method", method, *arguments)
        assert done.returncode == exit_code, done.stdout + done.stderr
        return json.loads(done.stdout)["result"]

    return run


def test_tools_are_listed_with_schemas_that_pass_its_lint(inspect):
    names = {tool["name"] for tool in inspect("tools/list", "--strict")["tools"]}
    assert {"host_status", "test_simple_text"} <= names
    assert "test_switched" not in names


def test_a_tool_returns_structured_data(inspect):
    given = {"name": "Zoë", "email": "zoe@example.com", "address": {"city": "Łódź"}}
    call = ["--tool-name", "json_schema_2020_12_tool", "--tool-args-json", json.dumps(given)]
    assert inspect("tools/call", *call)["structuredContent"] == given


def test_a_tool_error_is_reported_as_one(inspect):
    result = inspect("tools/call", "--tool-name", "test_error_handling", exit_code=5)
    assert result["content"][0]["text"] == "This tool always fails."


def test_a_template_is_read(inspect):
    [content] = inspect("resources/read", "--uri", "test://template/7/data")["contents"]
    assert json.loads(content["text"])["id"] == "7"


def test_a_prompt_is_filled(inspect):
    prompt = ["--prompt-name", "test_prompt_with_arguments", "--prompt-args", "arg1=a", "arg2=b"]
    [message] = inspect("prompts/get", *prompt)["messages"]
    assert message["content"]["text"] == "arg1='a', arg2='b'"
