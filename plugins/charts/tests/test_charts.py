import base64
import re
from xml.etree import ElementTree

import pytest

from mcp_host import ToolError
from mcp_host.testing import check_plugin
from mcp_host_charts import plugin

REPORT = (
    "Sales\n\nday;region;n\n13.01.2024;N;1,10\n14.01.2024;S;2,20\n15.03.2024;N;0,30\n"
    "16.03.2024;N;\nSumme;;3,60\n"
)


@pytest.fixture
def session(serve, tmp_path):
    (tmp_path / "t.csv").write_text(REPORT)
    return serve(plugin)


@pytest.fixture
def chart(session, tmp_path):
    def chart(mark, x, text=None, **more):
        if text:
            (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        result = session.call("create_chart", path="t.csv", mark=mark, x=x, **more)
        chart.warnings = " ".join(result["warnings"])
        return [list(row.values()) for row in result["rows"]]

    return chart


def test_keeps_the_contract():
    check_plugin(plugin)


def test_a_reply_has_the_numbers_the_picture_and_the_widgets_data(session):
    result = session.result("create_chart", path="t.csv", mark="bar", x="region", y="n")
    assert result["structuredContent"]["rows"] == [
        {"region": "S", "sum_n": 2.2},
        {"region": "N", "sum_n": 1.4},
    ]
    assert any("totals" in warning for warning in result["structuredContent"]["warnings"])
    [image] = [block for block in result["content"] if block["type"] == "image"]
    assert base64.b64decode(image["data"]).startswith(b"\x89PNG")
    assert len(result["_meta"]["mcp-host/charts"]["spec"]["data"]["values"]) == 2
    page = session.read(session.tools()["create_chart"]["_meta"]["ui"]["resourceUri"])
    assert page.endswith("</script>") and "vegaEmbed" in page


@pytest.mark.parametrize(
    ("mark", "x", "more", "rows"),
    [
        ("line", "day:month", {"y": "n"}, [["2024-01", 3.3], ["2024-03", 0.3]]),
        ("area", "day:year", {"color": "region"}, [["2024", "N", 3], ["2024", "S", 1]]),
        (
            "point",
            "day",
            {"y": "n"},
            [["2024-01-13", 1.1], ["2024-01-14", 2.2], ["2024-03-15", 0.3]],
        ),
        ("histogram", "n", {}, [[0.3, 0.4, 1], [1.1, 1.2, 1], [2.2, 2.3, 1]]),
        ("box", "region", {"y": "n"}, [["S", *[2.2] * 5, 1], ["N", 0.3, 0.5, 0.7, 0.9, 1.1, 2]]),
        ("box", "n", {}, [[0.3, 0.7, 1.1, 1.65, 2.2, 3]]),
        (
            "heatmap",
            "day:year",
            {"y": "region", "color": "n"},
            [["2024", "N", 1.4], ["2024", "S", 2.2]],
        ),
    ],
)
def test_each_mark(chart, mark, x, more, rows):
    assert chart(mark, x, **more) == rows
    assert ("left out of" in chart.warnings or "with no" in chart.warnings) == (mark != "area")


def test_what_is_not_drawn_is_said_in_the_reply_and_in_the_picture(chart, tmp_path):
    text = "k,g,n\n" + "".join(f"k{n},g{n % 10},{n}\n" for n in range(6000))
    assert chart("bar", "k", text, y="n", output_file="c.svg")[0] == ["k5999", 5999]
    for said in (chart.warnings, (tmp_path / "c.svg").read_text(encoding="utf-8")):
        assert "50 largest of 6,000" in said
    chart("point", "n", y="n", color="g")
    assert "5,000 of the 6,000 rows" in chart.warnings and "8 commonest of 10" in chart.warnings
    with pytest.raises(ToolError, match="6,000 groups"):
        chart("line", "n")


def test_a_guess_is_refused(chart):
    for mark, x in [("line", "day"), ("bar", "day:month"), ("histogram", "n")]:
        with pytest.raises(ToolError, match="ambiguous"):
            chart(mark, x, "day;n\n03/04/2024;1.234\n")


def test_durations_are_drawn_as_hours(session, tmp_path):
    (tmp_path / "t.csv").write_text("who,worked\na,31:15:00\n")
    result = session.result("create_chart", path="t.csv", mark="bar", x="who", y="worked")
    assert result["_meta"]["mcp-host/charts"]["spec"]["data"]["values"][0]["y"] == 31.25


def test_names_and_labels_stay_text_in_every_file(chart, tmp_path):
    name, label = "a.b['c']\\", "</script><b>&"
    for suffix in ("svg", "html", "pdf", "png"):
        text = f"{name},n\n{label},1\n"
        chart("bar", name, text, y="n", title='"+x+"\\', output_file=f"c.{suffix}")
    assert {name, label, '"+x+"\\'} <= set(
        ElementTree.parse(tmp_path / "c.svg").getroot().itertext()
    )
    assert label not in (tmp_path / "c.html").read_text(encoding="utf-8")
    assert (tmp_path / "c.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(ToolError, match="overwrite"):
        chart("bar", name, output_file="c.png")


def test_letters_that_no_font_has_are_pointed_out(chart):
    chart("bar", "k", "k\nМосква\n")
    assert not chart.warnings
    chart("bar", "k", "k\n\U0003134a\n")
    assert re.search("no font.*svg", chart.warnings)


def test_a_table_is_sorted_whole_and_the_model_gets_few_rows(session, tmp_path):
    (tmp_path / "t.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(250)))
    result = session.result("show_table", path="t.csv", sort="n", descending=True, offset=100)
    assert result["structuredContent"]["rows"] == [[str(n)] for n in range(149, 144, -1)]
    assert result["_meta"]["mcp-host/charts"]["rows"] == [[str(n)] for n in range(149, 49, -1)]
