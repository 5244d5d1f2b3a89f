"""Small files that expand to more than any machine should hold."""

import zipfile

import openpyxl
import pytest
import xlwt

from mcp_host import ToolError
from mcp_host.tabular import Limits
from mcp_host_excel.drivers import Workbook

ODS = """<o:document-content xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:x="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><o:body><o:spreadsheet>
<t:table t:name="S"><t:table-row t:number-rows-repeated="{}">
<t:table-cell t:number-columns-repeated="90" o:value-type="string"><x:p>{}</x:p></t:table-cell>
</t:table-row></t:table></o:spreadsheet></o:body></o:document-content>"""


@pytest.mark.parametrize(("rows", "text"), [(10**6, "a"), (1, '<x:s x:c="999999999"/>')])
def test_the_repeats_of_an_ods(tmp_path, rows, text):
    with zipfile.ZipFile(tmp_path / "b.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS.format(rows, text))
    with pytest.raises(ToolError, match="max_unpacked_bytes"):
        Workbook().parts(tmp_path / "b.ods", Limits())


@pytest.mark.parametrize("name", ["b.xlsx", "b.xls"])
def test_a_long_shared_string_in_many_cells(book, tmp_path, name):
    texts = ["é" * 9000, "short", "ж" * 9000, *["x" * 30_000] * 100]
    book([[text] for text in texts]).close()
    sheet = (made := xlwt.Workbook()).add_sheet("Data")
    for row, text in enumerate(texts):
        sheet.write(row, 0, text)
    made.save(tmp_path / "b.xls")
    with pytest.raises(ToolError, match="max_unpacked_bytes"):
        Workbook().read(tmp_path / name, "", Limits(max_unpacked_bytes=3_000_000))
    rows = Workbook().read(tmp_path / name, "", Limits(max_unpacked_bytes=3_100_000))
    assert [text for (text,) in rows.values] == texts


@pytest.mark.parametrize(("down", "right"), [(5000, 80), (500, 2)])
def test_cells_on_a_long_diagonal(tmp_path, down, right):
    made = openpyxl.Workbook()  # XlsxWriter would go through every empty row
    for step in range(200):
        made.active.cell(1 + step * down, 1 + step * right, step)
    made.save(tmp_path / "b.xlsx")
    with pytest.raises(ToolError, match=r"max_unpacked_bytes|nearly empty is 10,000,000"):
        Workbook().read(tmp_path / "b.xlsx", "", Limits())
