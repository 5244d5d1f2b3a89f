import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from mcp_host import ToolError


def document(*rows):
    made = docx.Document()
    made.add_paragraph("A report")
    table = made.add_table(len(rows), len(rows[0]))
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return made, table


@pytest.mark.parametrize("name", ["t.docx", "t.bin"])
def test_merged_cells(read, tmp_path, name):
    made, table = document(
        ["Region", "Amount", ""],
        ["", "Net", "Fee"],
        ["North", "10", "$1.50"],
        ["", "20", ""],
        ["South", "30", "$2.50"],
    )
    for first, last in [((0, 0), (1, 0)), ((0, 1), (0, 2)), ((2, 0), (3, 0)), ((2, 2), (3, 2))]:
        table.cell(*first).merge(table.cell(*last))
    made.save(tmp_path / name)
    assert read(name) == [
        "Region,Amount Net,Amount Fee",
        "North,10,$1.50",
        "North,20,",
        "South,30,$2.50",
    ]


def test_tracked_changes_are_accepted_and_hidden_text_is_left_out(read, tmp_path):
    made, table = document(["Who", "Amount"], ["a", ""], ["gone", "9"], ["b", ""], ["c", "120"])
    for row, xml in [
        (1, "<w:del {}><w:r><w:delText>5</w:delText></w:r></w:del>"),
        (1, "<w:ins {}><w:r><w:noBreakHyphen/><w:t>7</w:t></w:r></w:ins>"),
        (3, "<w:sdt {}><w:sdtContent><w:r><w:t>8</w:t></w:r></w:sdtContent></w:sdt>"),
    ]:
        table.cell(row, 1).paragraphs[0]._p.append(parse_xml(xml.format(nsdecls("w"))))
    table.rows[2]._tr.get_or_add_trPr().append(parse_xml(f"<w:del {nsdecls('w')}/>"))
    table.cell(3, 1).paragraphs[0].add_run("0").font.hidden = True
    table.cell(4, 1).paragraphs[0].add_run("1").font.superscript = True
    made.save(tmp_path / "t.docx")
    assert read("t.docx") == ["Who,Amount", "a,-7", "b,8", "c,120¹"]


def test_refusals(read, tmp_path):
    docx.Document().save(tmp_path / "t.docx")
    with pytest.raises(ToolError, match="holds no table"):
        read("t.docx")
    whole = (tmp_path / "t.docx").read_bytes()
    for content in (whole[:2000], b"\xd0\xcf\x11\xe0" + bytes(600)):
        (tmp_path / "t.docx").write_bytes(content)
        with pytest.raises(ToolError, match="damaged, has a password"):
            read("t.docx")


def test_a_struck_number_stays_apart_and_a_minus_from_the_symbol_font_counts(read, tmp_path):
    made, table = document(["Who", "Amount"], ["a", ""], ["b", ""], ["c", "3"])
    corrected = table.cell(1, 1).paragraphs[0]
    for digit in "50":
        corrected.add_run(digit).font.strike = True
    corrected.add_run("40")
    minus = f'<w:r {nsdecls("w")}><w:sym w:font="Symbol" w:char="F02D"/><w:t>7</w:t></w:r>'
    table.cell(2, 1).paragraphs[0]._p.append(parse_xml(minus))
    made.save(tmp_path / "t.docx")
    assert read("t.docx") == ["Who,Amount", 'a,"50', '40"', "b,-7", "c,3"]
