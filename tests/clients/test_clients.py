import json
import re

from environment import ROOT

TABLE = "k,n\na,1.5\nb,2\n"
SUM = ["summarize_csv", {"path": "t.csv", "aggregations": [{"function": "sum", "column": "n"}]}]
CHART = ["create_chart", {"path": "t.csv", "mark": "bar", "x": "k", "y": "n"}]
OVERWRITING = {"path": "t.csv", "limit": 1, "output_file": "t.csv", "overwrite": True}
WRITE = ["call_write_tool", {"name": "query_csv", "arguments": OVERWRITING}]
WRITE_BY_A_READING_TOOL = ["query_csv", OVERWRITING]


def ask_codex(codex, *calls):
    (codex.data / "t.csv").write_text(TABLE)
    items = codex.last_request(calls)["input"]
    return [str(item["output"]) for item in items if item.get("type") == "function_call_output"]


def test_codex_answers_a_question_unattended_and_refuses_a_write(codex):
    total, chart, write, other_write = ask_codex(codex, SUM, CHART, WRITE, WRITE_BY_A_READING_TOOL)
    assert "3.5" in total
    assert '{"k":"a","sum_n":1.5}' in chart
    assert re.search("approval|reject", write)
    assert "call_write_tool" in other_write
    assert (codex.data / "t.csv").read_text() == TABLE


def test_after_an_approved_write_codex_tells_the_model_how_to_undo_it(codex):
    with codex.config.open("a") as config:
        config.write('\n[mcp_servers.mcp-host.tools.call_write_tool]\napproval_mode = "approve"\n')
    [write] = ask_codex(codex, WRITE)
    assert "restore_file" in write
    assert (codex.data / "t.csv").read_text() == "k,n\na,1.5\n"


def test_with_the_manuals_policy_gemini_answers_a_question_and_refuses_a_write(gemini):
    manual = (ROOT / "docs" / "plugins" / "devtools.md").read_text(encoding="utf-8")
    [policy] = re.findall(r"```toml\n(\[\[rule\]\].*?)```", manual, re.DOTALL)
    (policies := gemini.config.with_name("policies")).mkdir()
    (policies / "mcp-host.toml").write_text(policy)
    (gemini.data / "t.csv").write_text(TABLE)
    contents = gemini.last_request([SUM, CHART, WRITE, WRITE_BY_A_READING_TOOL])["contents"]
    total, chart, write, other_write = (json.dumps(turn) for turn in contents[-7::2])
    assert "3.5" in total
    assert "image/png" in chart
    assert re.search("not found|denied", write)
    assert "call_write_tool" in other_write
    assert (gemini.data / "t.csv").read_text() == TABLE
