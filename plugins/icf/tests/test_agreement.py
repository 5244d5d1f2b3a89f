"""The scan and the parse in parts, against icfpy's parse of the whole file."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import icfpy
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from mcp_host_icf import parsing, plugin
from mcp_host_icf.scan import Scanner

SCHEMA = [
    *["@schema id=S", "a:", "  [x]", "  !defaults:", "    = d=1", "rows[]:", "  [x, y]", "box:"],
    *["  inner:", "    [x]", "@schema id=M", "T[]:", "  [k, v]", "@masters", "T:", "  - 1, é"],
]
# Any order of these is a document, mostly a faulty one. {n} becomes the line's number.
FRAGMENTS = [
    *["@record id={n}", "  @record id={n}", "\t@record\tid={n} schema=S", "\xa0@record id={n}"],
    *["@records 3", "@recordx", "# @record", "", "  ", "@data", "@masters", "@metadata"],
    *["a:", "rows:", "box:", "  inner:", "a:T:1", "T:", "  = ü\u2028x", "  - 1,", "    more"],
    *["  - 2, T:9", "  - 3, b\x0cc", "  !overrides:", "    = x=2", "@delimiter pipe", "  - 4|5"],
    *["<<A", "  <<A", "    <<A", "  <<B", "A>>", "  A>>", "    A>>", "  B>> ", "  << A"],
    *["a:\n  <<A", "box:\n  <<B", "box:\n  inner:\n    <<A", "a:\n  <<A\n@record\n  A>>"],
    "@schema id=M\nextra:\n  [x]",
]
OURS_ALONE = {"MISSING_ID", "REPEATED_OBJECT", "WRONG_RECORD_COUNT", "DUPLICATE_MASTER_KEY"}
OWN_WORDING = {"TAB_INDENT", "UNRESOLVED_MASTER_REFERENCE"}


@st.composite
def documents(draw):
    body = draw(st.lists(st.sampled_from(FRAGMENTS + FRAGMENTS[:4]), min_size=5, max_size=40))
    lines = "\n".join(SCHEMA + draw(st.sampled_from([["@data"], []])) + body).split("\n")
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = end.join(line.replace("{n}", str(n)) for n, line in enumerate(lines, 1))
    # Without @data between them, icfpy lets a master's open annotation take a record's first row.
    assume(not re.search(r"@masters(?:(?!@data).)*!overrides(?:(?!@data).)*@record", text, re.S))
    return draw(st.sampled_from(["", "\ufeff"])) + text + draw(st.sampled_from(["", end]))


def seeded(examples):
    checks = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=checks,
    )


@seeded(600)
@given(text=documents())
def test_the_scan_finds_the_records_that_icfpy_finds(write, text):
    whole = icfpy.IcfParser().parse(text)
    implicit = iter(m.line for m in whole.messages if m.code == "IMPLICIT_RECORD")
    segments = [segment for segment in Scanner(write("a.icf", text)) if segment.section == "data"]
    data = text.encode()
    for segment, record in zip(segments, whole.document.records, strict=True):
        raw = data[segment.offset : segment.offset + segment.size].decode()
        assert segment.line == len(re.split("\r\n|\r|\n", data[: segment.offset].decode()))
        if record.id or not re.match(r"\s*@record\s", raw + " "):
            assert segment.line == int(record.id or next(implicit))
        assert icfpy.parse_lenient(segment.preamble + raw).records[0].data == record.data


@seeded(100)
@given(text=documents())
def test_the_tools_give_the_data_and_diagnostics_of_a_whole_parse(call, write, monkeypatch, text):
    monkeypatch.setattr(parsing, "_BATCH_BYTES", 60)
    monkeypatch.setattr(parsing, "_CHUNK_LINES", 1)
    write("a.icf", text)
    whole = icfpy.IcfParser().parse(text)
    assert call("get_summaries", document="a")["total"] == whole.document.record_count
    for ordinal, record in enumerate(whole.document.records, 1):
        [ours] = call("get_record", document="a", ordinal=ordinal)["records"]
        assert ours["attributes"] == record.attributes
        if not any(problem["code"] == "UNKNOWN_NODE" for problem in ours.get("problems", ())):
            resolved = whole.document.resolve_record(record)
            assert ours["data"] == json.loads(resolved.to_json_string())
    found = call("validate_document", document="a", limit=1000)["diagnostics"]
    assert Counter(
        (item["code"], item["line"] or 0)
        for item in found
        if item["code"] not in OURS_ALONE | OWN_WORDING
    ) == Counter((m.code, m.line) for m in whole.messages if m.code not in OWN_WORDING)


@pytest.fixture
def corpus():
    if not os.environ.get("MCP_HOST_CORPORA"):
        pytest.skip("This test needs the ICF samples. Set MCP_HOST_CORPORA to the corpora folder.")
    return Path(os.environ["MCP_HOST_CORPORA"], "icf")


def test_the_corpus_gives_its_expected_ids_lines_and_tags(serve, corpus):
    call = serve(plugin, settings={"host.roots": [corpus]}).call
    expected = json.loads((corpus / "expected.json").read_bytes())
    listed = {document["path"]: document for document in call("list_documents")["documents"]}
    assert listed.keys() == expected.keys()
    for path, facts in expected.items():
        name = listed[path]["name"]
        records = call("get_summaries", document=name)["records"]
        assert [record["id"] for record in records] == facts["ids"]
        assert [record["line"] for record in records] == facts["record_lines"]
        assert [record["tags"] for record in records] == facts["tags"]
        assert listed[path]["schemas"] == facts["schema_ids"]
        assert listed[path]["masters"] == facts["master_rows"]
        report = call("validate_document", document=name)
        counts = Counter(f"{d['severity'].upper()}:{d['code']}" for d in report["diagnostics"])
        del counts["WARNING:MISSING_ID"], counts["WARNING:INDEX_NOT_FOUND"]
        assert (report["valid"], counts) == (facts["valid"], facts["diagnostics"])


@pytest.mark.parametrize("maker", ["icfpy", "icfjs"])
@pytest.mark.parametrize("stem", ["employee_v11", "multi_schema"])
def test_the_corpus_indexes_are_fresh_and_mislead_nothing(call, write, corpus, stem, maker):
    write(f"{stem}.icf", (corpus / "icf.js" / f"{stem}.icf").read_bytes())
    alone = call("get_summaries", document=stem)
    write(f"{stem}.icx", (corpus / "generated" / f"{stem}.by-{maker}.icx").read_bytes())
    assert call("get_summaries", document=stem) == alone
    [document] = call("list_documents")["documents"]
    assert document["index"] == {"state": "fresh", "path": f"{stem}.icx"}
