"""Files that mislead the ICF libraries' generators, or that lose data in their parsers."""

import icfpy
import pytest

from mcp_host import ToolError

FIRST = "@record id=A\nhead:Café\u2028x\x0cy, Topic:db\n"
SECOND = "@record id=B\nhead:Last, Topic:net\n"


@pytest.fixture
def indexed(write):
    """Save a text as notes.icf, with the index that icfpy generates for it."""

    def indexed(text):
        write("notes.icf", text)
        write("notes.icx", icfpy.write(icfpy.generate_icx(icfpy.parse(text), "notes.icf", text)))

    return indexed


def test_the_records_header_is_not_a_record(indexed, header, column, tmp_path):
    indexed("@records 2\n" + header + FIRST + SECOND)
    assert "- A, , 1, 0, " in (tmp_path / "notes.icx").read_text()
    assert column("line") == [24, 26]


def test_raw_text_keeps_the_tail_that_the_index_size_cuts(indexed, header, read):
    indexed(header + FIRST + SECOND)
    assert read("B", format="raw")["raw"] == SECOND


@pytest.mark.parametrize("inner", ["@record id=X", "  @record id=X", "@data", "  <<OTHER"])
def test_a_text_block_hides_directives(indexed, header, column, inner):
    block = f"@record id=A\nbody:\n  <<T\n{inner}\n  T>>\n"
    indexed(header + block + "   " + SECOND)
    assert column("raw", "get_record", ids=["A", "B"], format="raw") == [block, "   " + SECOND]
    assert column("line") == [23, 28]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_positions_are_in_the_files_own_bytes(indexed, header, read, end, mark):
    text = mark + (header + FIRST + SECOND).replace("\n", end)
    indexed(text)
    record = read("B", format="raw")
    assert (record["line"], record["raw"]) == (25, SECOND.replace("\n", end))
    assert text.encode()[record["byte_offset"] :] == record["raw"].encode()
    assert read("A")["data"]["head"]["title"] == "Café\u2028x\x0cy"


def test_records_without_an_id_of_their_own_have_an_ordinal(notes, call, column, codes, read):
    notes("head:Implicit, x\n@record\nhead:Bare, x\n" + SECOND + SECOND.replace("Last", "Again"))
    assert column("id") == [None, None, "B", "B"]
    assert read(ordinal=1, format="raw")["raw"] == "head:Implicit, x\n"
    shared = call("get_record", document="notes", id="B")
    assert [record["ordinal"] for record in shared["records"]] == [3, 4]
    assert shared["warnings"] == ['2 records have the id "B". Tell them by ordinal.']
    assert codes() == [
        ("IMPLICIT_RECORD", 23),
        ("MISSING_ID", 23),
        ("MISSING_ID", 24),
        ("DUPLICATE_ID", 28),
    ]


@pytest.mark.parametrize(
    ("record", "code"),
    [
        ("@record\nbody:\n<<T\nprecious\nT>>\n", "TEXT_BLOCK_WITHOUT_OWNER"),
        ("@record\n  id=precious\nhead:a, b\n", "UNEXPECTED_DATA_LINE"),
        ("@record schema=Both\nbox:\n  = precious\n  inner:1\n", "ROW_ON_CONTAINER"),
        ("@record\nhead:precious, a\nhead:\n  = second, b\n", "REPEATED_OBJECT"),
        ("@record schema=Both\nbox:\n  inner:precious\n  inner:2\n", "REPEATED_OBJECT"),
        ("@record\nsteps:\n  - precious,\n    -5\n", "FIELD_COUNT_MISMATCH"),
        ("@record\nhead:precious\n", "FIELD_COUNT_MISMATCH"),
        ("@record\nhead:a, b, precious\n", "FIELD_COUNT_MISMATCH"),
        ("@record\nbody:\n  <<T\nT>>\n@record id=precious\n", "UNCLOSED_TEXT_BLOCK"),
    ],
)
def test_what_the_parser_loses_is_flagged_and_still_reachable(notes, call, read, record, code):
    notes("@schema id=Both\nbox:\n  [own]\n  inner:\n    [x]\n@data\n" + record)
    found = read(ordinal=1)
    assert code in [problem["code"] for problem in found["problems"]]
    assert found["raw"] == record
    hits = call("search_text", query="precious")
    assert hits["total"] == 1
    assert "error(s), so values or records may be missing" in hits["warnings"][0]


def test_continued_references_and_block_text_are_not_repeated_objects(notes, codes):
    rows = "steps:\n  - 1,\n    Topic:db\n  - 2,\n    Topic:db\n"
    notes(f"@record id=A\n{rows}body:\n  <<T\nbody:\nC:\\new\n  T>>\n")
    assert codes() == []


def test_a_windows_path_that_loses_its_backslashes_is_flagged(notes, codes):
    notes("@record id=A\nhead:C:\\new, D:\\\\fine\n@record id=B\nhead:a, D:\\\\fine\n")
    assert codes() == [("UNESCAPED_BACKSLASH", 24)]


def test_tabs_and_unchecked_directives_are_reported(notes, codes, read):
    top = "@encoding latin-1\n@checksum sha256:00\n@records 7\n"
    notes("@record id=A\nsteps:\n\t- 1, a\n\t- 2, b\n", top)
    assert len(read("A")["data"]["steps"]) == 2
    assert set(codes()) == {
        ("IGNORED_ENCODING", None),
        ("UNVERIFIED_CHECKSUM", None),
        ("WRONG_RECORD_COUNT", None),
        ("TAB_INDENT", 28),
    }


@pytest.mark.parametrize(("encoding", "cause"), [("cp1252", "line 24"), ("utf-16", "UTF-16")])
def test_other_encodings_are_refused(write, header, read, encoding, cause):
    write("notes.icf", (header + "@record id=A\nhead:Café, x\n").encode(encoding))
    with pytest.raises(ToolError, match=f"notes.icf .*{cause}.*Save it as UTF-8"):
        read("A")


def test_a_record_too_deep_for_json_is_served_raw(notes, read, column):
    nest = "".join(f"{' ' * depth}n:\n" for depth in range(1500))
    notes(f"@schema id=Deep\n{nest}@data\n@record id=A schema=Deep\n{nest}{SECOND}")
    assert column("id") == ["A", "B"]
    record = read("A")
    assert record["problems"][0]["code"] == "TOO_DEEP"
    assert record["raw"].startswith("@record id=A schema=Deep\nn:\n n:\n")


def test_references_and_unique_are_checked_across_the_whole_file(write, codes, column):
    schema = "@schema\nT[]:\n  [k, up]\nr:\n  [n, t]\n  !constraints:\n    = n:unique\n@data\n"
    records = "".join(f"@record id={n}\nr:{n % 2999}, T:{n % 700}\n" for n in range(3000))
    masters = "".join(f"  - {n}, T:{699 - n}\n" for n in range(700))
    write("notes.icf", f"{schema}{records}@record id=x\nr:x, T:700\n@masters\nT:\n{masters}")
    assert codes() == [("UNIQUE_CONSTRAINT_VIOLATION", 6007), ("UNRESOLVED_MASTER_REFERENCE", 6009)]
    assert column("id", "search_by_tag", all=["T:699"]) == ["699", "1399", "2099", "2799"]


def test_a_delimiter_declared_among_master_rows_holds_for_all_that_follow(write, read):
    rows = "".join(f"  - {n}|a, b\n" for n in range(300))
    write("notes.icf", f"@schema\nT[]:\n  [k, v]\n@masters\nT:\n@delimiter pipe\n{rows}@data\n")
    assert read("T:299")["data"] == {"k": "299", "v": "a, b"}


def test_tags_follow_the_resolved_values(notes, column, codes):
    notes(
        "@record id=A\nhead:a, Topic:db\n  !overrides:\n    = topic=Topic:net\n"
        "@record id=B\nhead:Topic:db+Topic:net, https://example.com\n"
        "@record id=C\nhead:Topic:which one?, Topic:gone\n"
    )
    assert column("tags") == [["Topic:net"], ["Topic:db", "Topic:net"], ["Topic:gone"]]
    assert codes() == [("UNRESOLVED_MASTER_REFERENCE", 29)]


def test_a_reference_to_the_records_own_row_is_no_tag(write, column):
    records = "".join(f"@record {p}\nT:\n  - 1\nr:T:1\n" for p in ("primary=T", "id=B"))
    write("notes.icf", f"@schema\nT[]:\n  [k]\nr:\n  [t]\n@masters\nT:\n  - 1\n@data\n{records}")
    assert column("tags") == [[], ["T:1"]]


def test_master_rows_are_resolved_and_the_first_of_a_key_counts(write, read, codes):
    schema = "@schema\nT[]:\n  [k, v]\n  !defaults:\n    = d=1\n"
    rows = "  - a, first\n  !overrides:\n    = v=changed\n  - a, second\n"
    write("notes.icf", f"{schema}@masters\nT:\n{rows}@data\n")
    assert read("T:a")["data"] == {"k": "a", "v": "changed", "d": "1"}
    assert codes() == [("DUPLICATE_MASTER_KEY", None)]


def test_a_summary_is_the_attribute_else_the_field_else_the_first_values(write, column):
    schema = "@schema\nr:\n  [a, Summary]\nsummary:\n  [text]\n@data\n"
    records = [
        "@record summary=From\\ attribute\nr:x, field\n",
        "@record\nr:x, From field\n",
        "@record\nr:x, null\nsummary:\n  <<T\n  From\n  block\n  T>>\n",
        "@record\nr:First,\n",
    ]
    write("notes.icf", schema + "".join(records))
    assert column("summary") == ["From attribute", "From field", "From block", "First"]
