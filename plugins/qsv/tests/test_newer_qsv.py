"""Newer versions of qsv, which cannot be installed here: their help texts, and a stand-in."""

import json
import os
from pathlib import Path

import pytest

from mcp_host import ToolError
from mcp_host_qsv.binary.usage import parse_usage
from mcp_host_qsv.commands import policy
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.reviewed import REVIEWED, unreviewed_parts
from mcp_host_qsv.settings import Settings

EVERYTHING = Settings(allow_code=True, allow_network=True, allow_unreviewed=True)
LOCAL = "name;amount;zip\nAda;1.234,5;01234\nBo;NA;02000\nCy;2,25;90210\n"

# All that is off by default in qsv 22.0.1. An option is listed if it needs more than its command.
NEEDS_IN_22 = {
    "code": "luau map,luau filter,py map,py filter,foreach,describegpt,profile,scoresql,"
    "split.filter,frequency.stats_filter,synthesize.infer_content_type",
    "network": "fetch,fetchpost,describegpt,profile,get,viz,to postgres,apply summarize,"
    "geocode opencage,geocode opencagenow,geocode index-load,geocode index-check,"
    "geocode index-update,geocode index-reset,synthesize.infer_content_type",
    "unreviewed": "clean,log,scoresql,viz,blake3.check,sample.sketch_in,describegpt.freq_options,"
    "geocode cache-clear,geocode cache-prune,geocode cache-info",
}


@pytest.fixture(scope="module")
def usages_of_22():
    if not os.environ.get("MCP_HOST_CORPORA"):
        pytest.skip("The help texts of qsv 22 are in the corpora: set MCP_HOST_CORPORA.")
    texts = json.loads(Path(os.environ["MCP_HOST_CORPORA"], "qsv-22", "help.json").read_bytes())
    commands = texts.keys() - policy.INTERACTIVE
    return [parse_usage(command, texts[command]) for command in sorted(commands)]


def names_of(usage):
    return (usage.flags.keys() | usage.positionals.keys()) - {"output", "in_place"}


def test_what_each_command_and_option_of_qsv_22_needs(usages_of_22):
    found = {need: set() for need in NEEDS_IN_22}
    for usage in usages_of_22:
        for form in usage.forms:
            bare = Call(usage, form, {})
            needs = policy.check_call(bare, EVERYTHING)
            for need in needs:
                found[need].add(bare.label if usage.command in REVIEWED else usage.command)
            if usage.command not in REVIEWED:
                continue
            for name in names_of(usage):
                call = Call(usage, form, {name: "../x"})
                for need in policy.check_call(call, EVERYTHING) - needs:
                    found[need].add(f"{usage.command}.{name}")
    for need, names in NEEDS_IN_22.items():
        assert found[need] == set(names.split(",")), need


def test_nothing_in_qsv_22_runs_unreviewed_by_default(usages_of_22):
    for usage in usages_of_22:
        for form in usage.forms:
            for name in names_of(usage):
                call = Call(usage, form, {name: "x"})
                if unreviewed_parts(call):
                    with pytest.raises(ToolError, match="so it is off"):
                        policy.check_call(call, Settings())


@pytest.fixture
def stand_in(start, wrap, program):
    """A qsv 99 with one command of our making. In `action`, $input is the last argument."""

    def stand_in(command, options, action, usage="[options] [<input>]"):
        flags = "".join(f"    {option}  Does it.\\n" for option in options)
        text = f"Does it.\\n\\nUsage:\\n    qsv {command} {usage}\\n\\nOptions:\\n{flags}"
        script = wrap(
            'for input; do :; done\ncase "$*" in\n'
            "--version) echo 'qsv 99.0.0'; exit;;\n"
            f"--list) {program} --list; echo '    {command}  Does it'; exit;;\n"
            f"'{command} --help') printf '{text}'; exit;;\n"
            f"{command}*) {action}; exit;;\nesac"
        )
        return start(bin_path=script, landlock=False)

    return stand_in


def run(session, command, **arguments):
    return session.call("qsv_command", command=command, input_file="a.csv", **arguments)


@pytest.fixture(autouse=True)
def local_file(write):
    write("a.csv", LOCAL)


@pytest.mark.parametrize("command", ["blake3", "fixedwidth"])
def test_commands_that_read_bytes_get_the_file_itself(stand_in, command):
    result = run(stand_in(command, [], 'cat "$input"'), command)
    assert (result["output"], result["warnings"]) == (LOCAL, [])


def test_blake3_names_the_file_as_the_caller_does(stand_in, write):
    write("b.csv.gz", b"x")
    session = stand_in("blake3", [], 'echo "af13  $input"')
    result = session.call("qsv_command", command="blake3", input_file="b.csv.gz")
    assert result["output"] == "af13  b.csv.gz\n"


def test_an_unknown_command_gets_the_file_itself_and_says_so(stand_in):
    result = run(stand_in("digest", [], 'cat "$input"'), "digest")
    assert result["output"] == LOCAL
    assert '"digest". qsv was given the file as it is' in result["warnings"][0]


@pytest.mark.parametrize(("command", "named"), [("shuffle", "shuffle"), ("reverse", "twice")])
def test_an_unknown_command_or_option_for_tables_says_that_it_got_a_copy(stand_in, command, named):
    session = stand_in(command, ["--delimiter <arg>", "--twice"], 'cat "$input"')
    result = run(session, command, options={"twice": True})
    assert result["output"].startswith("name,amount,zip")
    assert f'"{named}". qsv was given a plain copy' in result["warnings"][0]


def test_the_status_says_when_qsv_is_newer_than_those_reviewed(stand_in, call):
    newer = json.dumps(stand_in("digest", [], "true").call("host_status"))
    assert "qsv 99.0.0 is newer than 22.0.1" in newer
    assert "is newer than" not in json.dumps(call("host_status"))


def test_to_parquet_is_told_the_types(stand_in):
    action = 'echo "$*" >&2; cat "$input.pschema.json"'
    usage = "parquet [options] <destination> [<input>...]"
    session = stand_in("to", ["--infer-len <rows>"], action, usage)
    result = run(session, "to parquet", output_file="out", options={"infer_len": 5})
    types = {"name": "String", "amount": "Float64", "zip": "String"}
    assert json.loads(result["output"]) == {"fields": types}
    assert "infer-len" not in result["messages"]


def test_pragmastat_gets_plain_numbers_and_its_result_is_collected(stand_in):
    action = 'cp "$input" "${input%.csv}.stats.csv"; echo printed'
    session = stand_in("pragmastat", ["--twosample"], action)
    assert "Ada,1234.5," in run(session, "pragmastat")["output"]
    assert run(session, "pragmastat", options={"twosample": True})["output"] == "printed\n"


def test_denull_sees_the_words_for_missing(stand_in):
    seen = run(stand_in("denull", [], 'cat "$input"'), "denull")["output"]
    assert "Bo,NA," in seen.replace('"', "")


def test_stats_can_write_json_lines(stand_in, tmp_path):
    session = stand_in("stats", ["--jsonl"], "echo {}")
    run(session, "stats", options={"jsonl": True}, output_file="stats.jsonl")
    assert (tmp_path / "stats.jsonl").read_text() == "{}\n"


def test_the_files_of_split_ragged_are_kept(stand_in):
    action = 'cp "$input" "$input.valid"; echo x > "$input.invalid"; exit 1'
    session = stand_in("validate", ["--split-ragged", "--delimiter <arg>"], action)
    result = run(session, "validate", options={"split_ragged": True})
    assert [Path(file).read_text() for file in result["files"]] == ["x\n", LOCAL]
