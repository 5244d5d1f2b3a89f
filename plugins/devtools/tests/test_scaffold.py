import tomllib

import pytest


@pytest.mark.parametrize("name", ["sales-report", "Sales_Report", "mcp-host-sales-report"])
def test_each_spelling_gives_the_same_project(cli, tmp_path, name):
    cli("new", name)
    folder = tmp_path / "mcp-host-sales-report"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert project["name"] == "mcp-host-sales-report"
    assert project["entry-points"]["mcp_host.plugins"] == {
        "sales_report": "mcp_host_sales_report.plugin"
    }
    assert (folder / "mcp_host_sales_report/py.typed").exists()


@pytest.mark.parametrize("name", ["", "../up", "2fa", "a b", "a--b", "zoë", 'a"', "a\n", "x" * 29])
def test_a_name_that_cannot_work_is_refused(cli, tmp_path, name):
    assert "sales-report" in cli("new", name, code=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["host", "devtools"])
def test_a_name_in_use_is_refused(cli, name):
    assert "Choose another" in cli("new", name, code=1)


def test_an_existing_folder_is_left_alone(cli, tmp_path):
    (folder := tmp_path / "mcp-host-mine").mkdir()
    assert "already exists" in cli("new", "mine", code=1)
    assert not list(folder.iterdir())
