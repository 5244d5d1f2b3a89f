"""A whole session over real pipes. It is meant for Windows, but runs anywhere."""

import sys
from pathlib import Path

import psutil

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000)"
SUM = [{"column": "Größe", "function": "sum"}]


def test_an_edit_a_workbook_a_cancel_and_a_shutdown(spawn, tmp_path):
    file = tmp_path / "Übersicht 100%.csv"
    file.write_bytes("k;Größe\r\na;1,5\r\n".encode("cp1252"))
    server = spawn(command=[str(Path(sys.executable).with_name("mcp-host")), "run"])
    in_place = {"path": str(file), "output_file": file.name, "overwrite": True}
    server.call("append_rows", rows=[{"k": "b", "Größe": 2.25}], **in_place)
    assert file.read_bytes() == "k;Größe\r\na;1,5\r\nb;2,25\r\n".encode("cp1252")
    server.call("query_files", query="FROM t", files={"t": "*.csv"}, output_file="out\\a.xlsx")
    summary = server.call("summarize_csv", path="out\\a.xlsx", aggregations=SUM)
    assert summary["rows"] == [{"sum_Größe": 3.75}]
    server.call("restore_file", path=file.name)
    assert file.read_bytes().endswith(b"1,5\r\n")

    server.cancel(server.start("query_files", query=ENDLESS, files={}))
    assert server.call("query_files", query="SELECT 1", files={})["rows"] == [[1]]
    server.start("query_files", query=ENDLESS, files={})
    server.call("host_status")
    family = psutil.Process(server.process.pid).children(recursive=True)
    server.process.stdin.close()
    assert server.process.wait(60) == 0
    assert family and not psutil.wait_procs(family, timeout=20)[1]
