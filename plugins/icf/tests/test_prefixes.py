"""Searching by prefix, and for a tag that is only a reference."""

import pytest

from mcp_host import ToolError


@pytest.fixture
def texts(notes):
    notes(
        "@record id=A\nbody:Configuration of généraux INV-2026-001\n"
        "@record id=B\nbody:Generated policies\n"
        "@record id=C\nbody:General configs INV-2025-007\n"
    )


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("config*", "AC"),
        ("configura*", "A"),  # longer than the stem
        ("generat*", "B"),  # "general" has the same stem
        ("GÉNÉRA*", "ABC"),
        ("INV-2026*", "A"),
        ('"general con"*', "C"),
        ("policy gen*", "B"),
        ("gen* inv*", "AC"),
        ("policy configura*", "AB"),  # none has both
        ("conf", ""),
        ("*conf*", ""),
    ],
)
def test_a_prefix_finds_the_words_that_begin_so(texts, column, query, ids):
    assert sorted(column("id", "search_text", query=query)) == list(ids)


def test_a_snippet_marks_prefixes_and_whole_words(texts, column):
    [snippet] = column("snippet", "search_text", query="policy generat*")
    assert snippet.startswith("«Generated policies»")


def test_a_tag_may_be_a_prefix(three, column):
    assert column("id", "search_by_tag", all=["Topic:n*"]) == ["B", "C"]
    assert column("id", "search_by_tag", all=["Topic:*"], none=["Topic:d*"]) == ["B"]
    assert column("id", "search_text", query="back* repl*", tags=["Topic:n*"]) == ["C"]
    with pytest.raises(ToolError, match="No tag"):
        column("id", "search_by_tag", all=["Topic:z*"])


def test_a_tag_that_is_only_a_reference_leads_to_follow_refs(three, call, column):
    result = call("search_by_tag", all=["Area:infra"])
    assert result["total"] == 0
    assert 'document="notes", id="Area:infra" and follow_refs=true' in result["warnings"][0]
    assert {"A", "B", "C"} <= set(column("id", "get_record", id="Area:infra", follow_refs=True))
    with pytest.raises(ToolError, match='id="A" and follow_refs=true'):
        call("search_by_tag", all=["Note:A"])
    assert call("search_by_tag", any=["Topic:db", "Topic:idle"])["warnings"] == []


def test_an_index_that_passes_a_size_limit_says_so(spawn, notes):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("Only Linux can limit another process")
    notes("@record\nbody:some words\n" * 1000)
    server = spawn("--plugins", "icf")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    with pytest.raises(ToolError, match=r"cache folder .* size limit.* Nothing was changed"):
        server.call("list_tags", document="notes")
