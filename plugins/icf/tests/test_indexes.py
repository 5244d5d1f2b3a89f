import hashlib
import zlib

import icfpy
import pytest

CORE = "RecordID, UUID, Line, Offset, Size, Checksum"


@pytest.fixture
def index(write):
    def index(schema, data, top="", name="notes.icx"):
        write(name, f"@kind icx\n{top}@schema\n{schema}\n@data\n{data}\n")

    return index


@pytest.fixture
def summaries(index):
    """An index of `id, summary` rows."""

    def summaries(*rows, **options):
        data = "summaryindex:" + "".join(f"\n  - {row}" for row in rows)
        index("summaryindex[]:\n  [RecordID, Summary]", data, **options)

    return summaries


@pytest.fixture
def state(call):
    return lambda: call("validate_document", document="notes")["index"]


def generate(text, **providers):
    return icfpy.write(icfpy.generate_icx(icfpy.parse(text), "notes.icf", text, **providers))


@pytest.mark.parametrize("table", ["recordindex", "index", "Note"])
def test_the_specifications_style_with_short_rows(three, index, column, state, table):
    rows = "Note:\n  - A, , 1, 2, 3, , ops+Topic:db, Nightly\\, verified\n  - B, , 1, 2, 3, x"
    index(f"{table}[]:\n  [{CORE}, Tags, Summary]", rows)
    assert column("tags") == [["Topic:db", "ops"], ["Topic:net"], ["Topic:db", "Topic:net"]]
    assert column("summary")[:2] == ["Nightly, verified", "Firewall | Topic:net | open"]
    assert column("line") == [23, 25, 27]
    assert (state()["state"], state()["records_not_listed"]) == ("unverified", 1)
    assert "problem_count" not in state()


def test_columns_are_read_by_name(three, index, read):
    index(f"Note[]:\n  [{CORE}, Summary]", "@record\nNote:\n  - A, , , , , , Only a summary")
    assert (read("A")["summary"], read("A")["tags"]) == ("Only a summary", ["Topic:db"])


def test_inverted_tables_add_tags_and_summaries(three, index, column):
    schema = "tagindex[]:\n  [Tag, RecordIDs]\nsummaryindex[]:\n  [RecordID, Summary]"
    index(schema, "tagindex:\n  - c++, A + C\nsummaryindex:\n  - B, Wall\ntagindex:\n  - x, B")
    assert column("id", "search_by_tag", any=["c++"]) == ["A", "C"]
    assert column("summary", "search_by_tag", any=["x"]) == ["Wall"]
    assert column("id", "search_text", query="wall") == ["B"]


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        (r"c\\+\\++go", ["c++", "go"]),
        (r"c\+\++go", ["c++", "go"]),
        (r"a + b++", ["a", "b"]),
        (r"C:\\\\dir\\\\+x\,y", ["C:\\dir\\", "x,y"]),
    ],
)
def test_escapes_in_tags(three, index, read, cell, tags):
    index("Note[]:\n  [RecordID, Tags, Summary]", f"Note:\n  - A, {cell}, 1\\+1")
    assert (read("A")["tags"][1:], read("A")["summary"]) == (tags, "1+1")


def test_a_generated_index_is_read_whole(notes, write, column, state, codes):
    text = notes("".join(f"@record id={n}\nhead:x, Topic:db\n" for n in range(450)))
    providers = {"summary_provider": lambda r: f"No. {r.id}", "tag_provider": lambda r: ["c++"]}
    write("notes.icx", generate(text, **providers))
    assert column("summary", "search_by_tag", all=["c++"], offset=448) == ["No. 448", "No. 449"]
    assert (state(), codes()) == ({"state": "fresh", "path": "notes.icx"}, [])


@pytest.mark.parametrize("masters_section", [True, False])
def test_a_master_row_is_not_the_record_of_the_same_type_and_id(write, read, masters_section):
    source = "@schema id=T\nT[]:\n  [k]\n@masters\nT:\n  - 1\n@data\n@record id=1 schema=T\n"
    write("notes.icf", source)
    master, record = "T:\n  - 1, , , , , sha256:0, master\n", "T:\n  - 1, , 8, 0, 0, , record\n"
    rows = f"@masters\n{master}@data\n{record}" if masters_section else f"@data\n{master}{record}"
    write("notes.icx", f"@records 2\n@schema\nT[]:\n  [{CORE}, Tags]\n{rows}")
    assert read("1")["tags"] == ["record"]


def test_only_the_file_checksum_decides_freshness(three, index, state):
    data = three.encode()
    for checksum, expected in [
        (f"sha256:{hashlib.sha256(data).hexdigest().upper()}", "fresh"),
        (f"md5:{hashlib.md5(data).hexdigest()}", "fresh"),
        (f"crc32:{zlib.crc32(data):08x}", "fresh"),
        ("sha256:00", "stale"),
        ("xxh3:00", "unverified"),
    ]:
        top = f"@sourcechecksum sha256:11\n@sourcefilechecksum {checksum}\n"
        index(f"Note[]:\n  [{CORE}]", "Note:\n  - A, , 1, 1, 1, sha256:22", top)
        assert state()["state"] == expected


def test_other_line_ends_do_not_make_an_index_stale(three, write, state):
    write("notes.icx", generate(three))
    write("notes.icf", "\ufeff" + three.replace("\n", "\r\n"))
    assert state()["state"] == "fresh"


@pytest.mark.parametrize(
    ("top", "row", "reason"),
    [
        ("@sourcebytes 5\n", "A, x", "@sourcebytes is 5"),
        ("@sourcerevision 1\n", "A, x", "revision 1, not 2"),
        ("", "Gone, x", "records that the file does not have"),
    ],
)
def test_an_index_without_a_checksum_can_be_stale(notes, summaries, state, read, top, row, reason):
    notes("@record id=A\n", "@revision 2\n")
    summaries("A, Kept", row, top=top)
    assert read("A")["stale"]
    assert state()["state"] == "stale"
    assert reason in state()["reason"]


def test_a_stale_index_keeps_only_what_the_source_cannot_tell(three, write, call, column, codes):
    providers = {"summary_provider": lambda r: "Old", "tag_provider": lambda r: ["mine"]}
    write("notes.icx", generate(three, **providers))
    changed = three.replace("Backup, Topic:db", "Backup, Topic:net")
    write("notes.icf", changed.replace("id=B", "id=B summary=New").replace("id=C", "id=D"))
    assert column("tags") == [["Topic:net", "mine"]] * 2 + [["Topic:db", "Topic:net"]]
    assert column("summary")[:2] == ["Old", "New"]
    assert column("stale") == [True, True, None]
    assert "index of notes is stale" in call("list_tags")["warnings"][0]
    assert codes() == [("STALE_INDEX", None), ("UNKNOWN_INDEX_ID", None)]


def test_a_row_for_a_shared_id_needs_a_uuid(notes, index, column, codes):
    notes("@record id=A\nbody:one\n@record id=A uuid=u2\nbody:two\n")
    index("Note[]:\n  [RecordID, UUID, Summary]", "Note:\n  - A, , Which?\n  - A, u2, Second")
    assert column("summary") == ["one", "Second"]
    assert ("AMBIGUOUS_INDEX_ID", None) in codes()


def test_a_summary_cut_by_a_bare_comma_is_reported(three, summaries, call):
    summaries("A, Dump, then copy")
    assert "1 fault(s)" in call("get_summaries", document="notes")["warnings"][0]
    [fault] = call("validate_document", document="notes")["diagnostics"]
    assert fault["message"].startswith("notes.icx, line 7: ")


def test_the_named_index_comes_first_then_the_sibling(notes, summaries, read, state, tmp_path):
    notes("@record id=A\nbody:Built\n", "@index meta\\other.idx\n")
    assert state() == {"state": "built", "reason": "@index meta\\other.idx does not exist."}
    summaries("A, Sibling")
    assert read("A")["summary"] == "Sibling"
    summaries("A, Named", name="meta/other.idx")
    assert read("A")["summary"] == "Named"
    summaries("A, Newer", name="meta/other.idx")
    assert read("A")["summary"] == "Newer"
    (tmp_path / "meta/other.idx").unlink()
    (tmp_path / "notes.icx").unlink()
    assert read("A")["summary"] == "Built"


def test_an_index_outside_the_roots_is_not_read(notes, summaries, read, state, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "x.icx"
    summaries("A, Outside", name=outside)
    for target in (outside, f"../{outside.parent.name}/x.icx"):
        notes("@record id=A\nbody:Built\n", f"@index {target}\n")
        assert read("A")["summary"] == "Built"
        assert "outside the folders" in state()["reason"]


@pytest.mark.parametrize("content", [b"PASSWORD=secret\n", b"\xff\xfe@\0", b""])
def test_a_file_that_is_no_index_is_not_quoted(notes, write, call, read, content):
    notes("@record id=A\nbody:Built\n", "@index other.txt\n")
    write("other.txt", content)
    report = call("validate_document", document="notes")
    assert (report["valid"], report["index"]["state"]) == (True, "unusable")
    assert "secret" not in str(report)
    assert read("A")["summary"] == "Built"
