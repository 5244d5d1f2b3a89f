"""What an edit does to the parts that XlsxWriter cannot make, and the check before writing."""

import re
from zipfile import ZipFile

import pytest

from mcp_host import ToolError
from mcp_host_excel.package.checks import new_faults

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
LINKS = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'
SHEET = "xl/worksheets/sheet1.xml"
ROWS = [["who", "n"], ["a", 1], ["b", ("=B2*2", 2)]]


def link(kind, target):
    return f'<Relationship Id="{kind}" Type="{KINDS}/{kind}" Target="{target}"/>'


def save(path, members):
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.fixture
def with_pivot(book, parts, tmp_path):
    book(ROWS).close()
    members = parts("b.xlsx")
    links = link("pivotCacheDefinition", "cache.xml") + link("calcChain", "calcChain.xml")
    rels = "xl/_rels/workbook.xml.rels"
    source = '<cacheSource><worksheetSource ref="A1:B3" sheet="Data"/></cacheSource>'
    location = '<location ref="D5:E7"/>'
    members |= {
        rels: members[rels].replace("</Rel", f"{links}</Rel"),
        "xl/cache.xml": f"<pivotCacheDefinition {MAIN}>{source}</pivotCacheDefinition>",
        "xl/calcChain.xml": f'<calcChain {MAIN}><c r="B3" i="1"/></calcChain>',
        "xl/pivot.xml": f"<pivotTableDefinition {MAIN}>{location}</pivotTableDefinition>",
        "xl/worksheets/_rels/sheet1.xml.rels": LINKS.format(link("pivotTable", "../pivot.xml")),
        "xl/unheard-of.xml": "<not even XML",
    }
    save(tmp_path / "b.xlsx", members)


def test_a_pivot_moves_refreshes_and_is_never_split(with_pivot, edit, parts):
    assert edit(("set", "G1", {"values": [[1]]}))["warnings"] == []
    assert parts("o.xlsx").keys() == parts("b.xlsx").keys()
    assert "refresh when Excel opens" in edit(("insert_rows", "3:3"))["warnings"][0]
    after = parts("o.xlsx")
    assert 'refreshOnLoad="1"' in after["xl/cache.xml"] and 'ref="A1:B4"' in after["xl/cache.xml"]
    assert 'ref="D6:E8"' in after["xl/pivot.xml"] and after["xl/unheard-of.xml"] == "<not even XML"
    assert "calcChain" not in "".join([*after, *after.values()])
    for operation in [
        ("insert_rows", "6:6"),
        ("set", "D6", {"values": [[1]]}),
        ("delete_columns", "B:B"),
    ]:
        with pytest.raises(ToolError, match="pivot table"):
            edit(operation)


@pytest.mark.parametrize(
    "respell",
    [
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: xml.replace('"', "'"),
        lambda xml: re.sub(r"(</?(?:c|row)\b|<[fv]>)", r"\n  \1", xml),
    ],
    ids=["prefix", "no addresses", "single quotes", "indented"],
)
def test_a_sheet_in_another_spelling(book, edit, parts, opened, tmp_path, respell):
    book(ROWS).close()
    members = parts("b.xlsx")
    save(tmp_path / "b.xlsx", members | {SHEET: respell(members[SHEET])})
    edit(("insert_rows", "1:1"), ("set", "B3", {"values": [[5, "new"]]}))
    rows = list(opened(results=True).active.values)[1:]
    assert rows == [("who", "n", None), ("a", 5, "new"), ("b", 10, None)]


@pytest.mark.parametrize(
    ("member", "old", "new", "fault"),
    [
        (SHEET, "</row>", "", "not well-formed"),
        (SHEET, "<worksheet ", '<worksheet xmlns:mc="x" mc:Ignorable="x14" ', "prefix x14"),
        (SHEET, "<sheetData>", '<drawing r:id="rId9"/><sheetData>', "rId9"),
        ("xl/_rels/workbook.xml.rels", "styles.xml", "gone.xml", "gone.xml, which is missing"),
        ("[Content_Types].xml", "/xl/styles.xml", "/xl/gone.xml", "has a content type"),
    ],
)
def test_only_a_fault_that_the_source_lacked_counts(book, parts, tmp_path, member, old, new, fault):
    book(ROWS).close()
    members = parts("b.xlsx")
    save(tmp_path / "o.xlsx", members | {member: members[member].replace(old, new)})
    with ZipFile(tmp_path / "b.xlsx") as sound, ZipFile(tmp_path / "o.xlsx") as faulty:
        assert fault in new_faults(sound, tmp_path / "o.xlsx")[0]
        assert new_faults(faulty, tmp_path / "o.xlsx") == []
