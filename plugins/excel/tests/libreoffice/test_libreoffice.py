import subprocess
from datetime import date

import openpyxl
import pytest


@pytest.fixture(scope="session")
def convert(tmp_path_factory):
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('profile').as_uri()}"

    def convert(file, target):
        command = ["soffice", profile, "--headless", "--convert-to", target, "--outdir", "saved"]
        subprocess.run([*command, file.name], cwd=file.parent, check=True, capture_output=True)

    return convert


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_report_that_libreoffice_saved(convert, read, tmp_path, suffix):
    made = openpyxl.Workbook()
    sheet = made.active
    sheet.title = "Old"
    sheet.append(["stale"])
    sheet.sheet_state = "hidden"
    sheet = made.active = made.create_sheet("Q 1")
    sheet.append(["region", "zip", "day", "worked", "ratio", "cost"])
    sheet.append(["North", 603, date(2024, 2, 29), 1.25, "=1/0", 1459.05])
    sheet.append([None, 60614, date(1850, 1, 2), 0.5, "=1-1", 2])
    sheet.append([None, None, None, None, None, "=SUM(F2:F3)"])
    sheet.merge_cells("A2:A3")
    sheet.row_dimensions[3].hidden = True
    for row in (2, 3):
        sheet[f"B{row}"].number_format, sheet[f"D{row}"].number_format = "00000", "[h]:mm"
    made.defined_names["Zips"] = openpyxl.workbook.defined_name.DefinedName(
        "Zips", attr_text="'Q 1'!$B$1:$B$3"
    )
    made.save(tmp_path / "b.xlsx")
    convert(tmp_path / "b.xlsx", suffix)
    rows, warnings = read(f"saved/b.{suffix}")
    assert rows[1:] == [
        ["North", "00603", "2024-02-29", "30:00:00", "", "1459.05"],
        ["North", "60614", "1850-01-02", "12:00:00", "0", "2"],
    ]
    assert all(word in warnings for word in ("an error", "hidden_rows", "total", '"Old" (hidden)'))
    if suffix != "xls":
        assert read(f"saved/b.{suffix}#Zips")[0] == [["zip"], ["00603"], ["60614"]]


def test_libreoffice_shows_our_workbook(convert, session, tmp_path):
    text = "zip,id,day,amount,note,worked\n00603,12345678901234567,2024-02-29,12.50,=1+1,31:15:00\n"
    (tmp_path / "a.csv").write_text(text)
    session.call("create_workbook", output_file="o.xlsx", sheets={"Sales": "a.csv"})
    convert(tmp_path / "o.xlsx", "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true")
    assert (tmp_path / "saved" / "o.csv").read_text() == text
