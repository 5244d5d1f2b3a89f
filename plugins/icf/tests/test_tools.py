import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mcp_host import ToolError
from mcp_host_icf import plugin

EXAMPLES = Path(__file__).parents[3] / "examples" / "data"


def test_the_tool_list_is_small_and_read_only(session):
    tools = [tool for name, tool in session.tools().items() if name != "host_status"]
    assert len(json.dumps(tools, separators=(",", ":"))) <= 6500
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools)


def test_tags_come_with_counts_and_labels(three, write, call):
    assert call("list_tags", document="notes")["tags"] == [
        {"tag": "Topic:db", "count": 2, "label": "Databases"},
        {"tag": "Topic:net", "count": 2, "label": "Networks"},
    ]
    assert call("list_tags", prefix="topic:", unused=True)["total"] == 3
    assert 'Did you mean "Topic:db"' in call("list_tags", prefix="Topik:db")["warnings"][0]
    write("other.icf", three.replace("Databases", "Storage"))
    assert call("list_tags", prefix="Topic:d")["tags"] == [
        {
            "tag": "Topic:db",
            "count": 4,
            "label": "Databases / Storage",
            "documents": ["notes", "other"],
        }
    ]


@pytest.mark.parametrize(
    ("tags", "ids"),
    [
        ({"all": ["Topic:db", "Topic:net"]}, "C"),
        ({"any": ["Topic:db", "Topic:net"]}, "ABC"),
        ({"none": ["Topic:db"]}, "B"),
        ({"all": ["Topic:db"], "any": ["Topic:idle", "Topic:db"], "none": ["Topic:net"]}, "A"),
        ({"all": ["Topic:idle"]}, ""),
    ],
)
def test_search_by_tag(three, column, tags, ids):
    assert column("id", "search_by_tag", **tags) == list(ids)


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("list_tags", {"document": "nots"}, 'Did you mean "notes"'),
        ("search_by_tag", {"none": ["topic:DB"]}, 'Did you mean "Topic:db"'),
        ("search_text", {"query": "x", "tags": ["networks"]}, 'Did you mean "Topic:net"'),
        ("search_by_tag", {}, "all, any or none"),
        ("get_summaries", {"document": "notes", "ids": ["a"]}, 'Did you mean "A"'),
        ("get_record", {"document": "notes", "id": "Topic:nets"}, 'Did you mean "Topic:net"'),
        ("get_record", {"document": "notes", "ordinal": 4}, "has 3 record"),
        ("get_record", {"document": "notes", "id": "A", "ordinal": 1}, "exactly one"),
    ],
)
def test_a_wrong_request_names_the_way_out(three, call, tool, arguments, message):
    with pytest.raises(ToolError, match=message):
        call(tool, **arguments)


def test_several_ids_come_in_their_order_and_unknown_ones_are_named(three, call):
    result = call("get_record", document="notes", ids=["C", "b", "A"])
    assert [record["id"] for record in result["records"]] == ["C", "A"]
    assert result["records"][1]["data"] == {
        "head": {"title": "Backup", "topic": "Topic:db", "state": "open"}
    }
    assert result["warnings"] == ['No record "b" in notes. Did you mean "B"?']


def test_references_are_followed_both_ways(three, call):
    def follow(name, **arguments):
        found = call("get_record", document="notes", id=name, follow_refs=True, **arguments)
        return [(r["id"], r["relation"], r["via"], r["depth"]) for r in found["records"][1:]]

    assert follow("A") == [
        ("Topic:db", "references", "A", 1),
        ("Area:infra", "references", "Topic:db", 2),
        ("C", "referenced_by", "A", 1),
    ]
    assert [(name, via) for name, _, via, _ in follow("Area:infra")] == [
        ("Topic:db", "Area:infra"),
        ("Topic:net", "Area:infra"),
        ("A", "Topic:db"),
        ("C", "Topic:db"),
        ("B", "Topic:net"),
    ]
    assert len(follow("Area:infra", depth=1)) == 2


def test_a_cycle_of_references_ends(notes, column):
    notes("@record id=A\nbody:Note:B\n@record id=B\nbody:Note:A\n")
    assert column("id", "get_record", id="A", follow_refs=True, depth=10**9) == ["A", "B"]


@pytest.mark.parametrize(
    ("text", "query", "snippet"),
    [
        ("Le Café noir", "CAFE", "Le «Café» noir"),
        ("Le Cafe\u0301 noir", "café", "Le «Cafe\u0301» noir"),
        ("Straße in Łódź", "strasse lodz", "«Straße» in «Łódź»"),
        ("Η Αθήνα", "ΑΘΗΝΑ", "Η «Αθήνα»"),
        ("東京都の天気", "天気", "東京都の«天気»"),
        ("வணக்கம் உலகம்", "உலகம்", "வணக்கம் «உலகம்»"),
        ("two backups ran", "backup", "two «backups» ran"),
        ("red fox and red hen", '"red hen"', "red fox and «red hen»"),
        ("see INV-2026-001 now", "inv-2026-001", "see «INV-2026-001» now"),
        ("don't use c++", "don't c++", "«don't» use «c++»"),
        ("this or not", "OR NOT", "this «or not»"),
    ],
)
def test_search_text_matches_and_shows_the_original(notes, column, text, query, snippet):
    notes(f"@record\nbody:{text}\n@record\nbody:hen red INV-2026-002 気天\n")
    assert column("snippet", "search_text", query=query) == [snippet]


def test_search_text_ranks_and_cuts_to_the_match(notes, column):
    filler = "word " * 60
    notes(
        f"@record id=A\nbody:{filler}needle {filler}\n@record id=B\nbody:Needle\n"
        + "@record\nbody:other\n" * 5
    )
    assert column("id", "search_text", query="needle") == ["B", "A"]
    long = column("snippet", "search_text", query="needle")[1]
    assert long == f"…{'word ' * 6}«needle»{' word' * 17}…"


def test_search_text_finds_master_labels(three, column):
    assert sorted(column("id", "search_text", query="databases")) == ["A", "C"]
    assert column("id", "search_text", query="databases", tags=["Topic:net"]) == ["C"]
    assert (
        "«Infrastructure»" in column("snippet", "search_text", query="firewall infrastructure")[0]
    )


def test_search_text_says_when_it_settles_for_some_words(three, call):
    result = call("search_text", query="firewall unicorn")
    assert result["total"] == 1
    assert result["warnings"] == ["No record has all of the words. These have some of them."]


@settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(noise=st.text() | st.text("\"'*^:(){}+-, \0\1\3NEARO“”\u0301"))
def test_any_text_is_a_safe_query(three, column, noise):
    assert "B" in column("id", "search_text", query=f"firewall {noise}")
    assert set(column("id", "search_text", query=noise)) <= set("ABC")


@pytest.mark.parametrize(
    ("tool", "key", "arguments", "total"),
    [
        ("list_documents", "documents", {}, 12),
        ("list_tags", "tags", {}, 41),
        ("search_by_tag", "records", {"any": ["Topic:db"]}, 80),
        ("search_text", "records", {"query": "same"}, 80),
        ("get_summaries", "records", {"document": "a"}, 40),
        ("get_record", "records", {"document": "a", "id": "Topic:db", "follow_refs": True}, 42),
        ("validate_document", "diagnostics", {"document": "a"}, 40),
    ],
)
@pytest.mark.parametrize("limit", [7, 1000])
def test_pages_add_up_even_when_cut(serve, write, header, tool, key, arguments, total, limit):
    records = "".join(f"@record id={n}\nhead:Topic:{n}, Topic:db\nbody:same\n" for n in range(40))
    for name in "abcdefghijkl":
        write(f"{name}.icf", header + (records if name in "ab" else ""))
    call = serve(plugin, settings={"host.max_result_bytes": 4000}).call
    items, more = [], True
    while more:
        page = call(tool, **arguments, limit=limit, offset=len(items))
        assert page["total"] == total
        items, more = items + page[key], page["has_more"]
    assert len({json.dumps(item) for item in items}) == len(items) == total


def test_a_record_longer_than_a_reply_comes_in_parts(notes, read):
    record = "@record id=A\nbody:\n  <<T\n" + '  "é" \\ 東\n' * 9000 + "  T>>\n"
    notes(record)
    parts = [read("A")]
    while "next_text_offset" in parts[-1]:
        parts.append(read("A", text_offset=parts[-1]["next_text_offset"]))
    assert len(parts) > 1
    assert "".join(part["raw"] for part in parts) == record


def test_resources_and_the_prompt(session, write, header):
    write("my notes.icf", header + "@record id=a/b\nbody:text\n")
    assert "icf://document/my%20notes" in session.resources()
    schemas = session.read("icf://document/my%20notes")["schemas"]
    assert schemas["Note"]["steps[]"] == ["n", "action"]
    for name in ("a/b", "a%2Fb"):
        [record] = session.read(f"icf://record/my%20notes/{name}")["records"]
        assert record["data"] == {"body": {"text": "text"}}
    assert session.complete("find_records", "document", "my") == ["my notes"]
    text = session.prompt("find_records", question="Why?")
    assert text.index("Why?") < text.index("list_tags") < text.index("get_record")


def test_the_example_is_clean_and_answers_the_manuals_questions(serve):
    call = serve(plugin, settings={"host.roots": [EXAMPLES]}).call
    assert call("validate_document", document="handbook")["diagnostics"] == []
    assert call("search_text", query="expired certificate")["records"][0]["id"] == "INC-102"
    linked = call("get_record", document="handbook", id="INC-101", follow_refs=True)["records"]
    assert [r["id"] for r in linked[1:]] == ["Service:db", "restore-orders", "Team:platform"]
