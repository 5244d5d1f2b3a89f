import zipfile
from struct import pack

import pytest
import xlwt

from mcp_host import ToolError
from mcp_host.tabular import Limits
from mcp_host_excel.drivers import Workbook


@pytest.fixture
def xls(tmp_path):
    made = xlwt.Workbook()
    sheet = made.add_sheet("Data")
    for at, name in enumerate(["region", "zip", "qty"]):
        sheet.write(0, at, name)
    sheet.write_merge(1, 3, 0, 0, "North")
    for row in (1, 2, 3):
        sheet.write(row, 1, 600 + row, xlwt.easyxf(num_format_str="00000"))
    sheet.write(1, 2, 5)
    sheet.row(2).set_cell_error(2, "#DIV/0!")
    sheet.write(3, 2, xlwt.Formula("1+1"))
    sheet.row(2).hidden = True
    made.save(tmp_path / "b.xls")
    return tmp_path / "b.xls"


def test_xls(xls, read):
    rows, warnings = read("b.xls")
    assert rows[1:] == [["North", "00601", "5"], ["North", "00602", ""], ["North", "00603", ""]]
    assert all(word in warnings for word in ("an error", "hidden"))
    assert list(Workbook().read(xls, "", Limits()).grid.uncomputed) == [(4, 3)]


def test_an_encrypted_workbook_is_named_as_such(xls, read):
    content = xls.read_bytes()
    interface, password = b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x01\x00"
    xls.write_bytes(content.replace(interface, password))
    # An encrypted xlsx is a compound file too, with a stream of this name.
    at = content.index("Workbook".encode("utf-16-le"))
    entry = pack("<64sH", "EncryptedPackage".encode("utf-16-le"), 34)
    xls.with_suffix(".xlsx").write_bytes(content[:at] + entry + content[at + 66 :])
    for name in ("b.xls", "b.xlsx"):
        with pytest.raises(ToolError, match="is encrypted"):
            read(name)


def record(kind, data=b""):
    head = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
    return bytes([*head, len(data)]) + data


def text(value):
    return pack("<I", len(value)) + value.encode("utf-16-le")


def test_xlsb(tmp_path, read):
    """No free program writes xlsb, so this one is put together from the specification."""

    def row(number, *cells, flags=0):
        return record(0, pack("<IIHBBBI", number, 0, 300, 0, flags, 0, 0)) + b"".join(cells)

    def label(column, value):
        return record(6, pack("<II", column, 0) + text(value))

    def number(column, value, style=0):
        return record(5, pack("<IId", column, style, value))

    tokens = b"\x25" + pack("<IIHH", 1, 2, 0xC002, 0xC002) + b"\x19\x10\0\0"
    total = record(9, pack("<IIdHI", 2, 0, 5, 0, len(tokens)) + tokens + bytes(4))
    sheet = [
        record(129) + record(148, pack("<4I", 0, 3, 0, 2)) + record(145),
        row(0, label(0, "region"), label(1, "zip"), label(2, "qty")),
        row(1, label(0, "North"), number(1, 601, 1), number(2, 5)),
        row(2, number(1, 602, 1), record(3, pack("<IIB", 2, 0, 7)), flags=0x10),
        row(3, total),
        record(146) + record(176, pack("<4I", 1, 2, 0, 0)) + record(130),
    ]
    styles = [
        record(615, pack("<I", 1)) + record(44, pack("<H", 164) + text("00000")) + record(616),
        record(617, pack("<I", 2)),
        *(record(47, pack("<HH12x", 0, number_format)) for number_format in (0, 164)),
        record(618),
    ]
    listed = record(156, pack("<II", 0, 1) + text("rId1") + text("Data"))
    link = '<Relationship Id="rId1" Type="x/worksheet" Target="worksheets/sheet1.bin"/>'
    root = '<Relationship Id="rId1" Type="x/officeDocument" Target="xl/workbook.bin"/>'
    with zipfile.ZipFile(tmp_path / "b.xlsb", "w") as archive:
        archive.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        archive.writestr("xl/workbook.bin", listed + record(144) + record(157) + record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{link}</Relationships>")
        archive.writestr("xl/styles.bin", b"".join(styles))
        archive.writestr("xl/worksheets/sheet1.bin", b"".join(sheet))
    rows, warnings = read("b.xlsb")
    assert rows[1:] == [["North", "00601", "5"], ["North", "00602", ""]]
    assert all(word in warnings for word in ("an error", "hidden", "total"))
