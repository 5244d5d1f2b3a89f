import base64
import gzip
import json
import re
import sys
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


def test_a_reply_has_the_numbers_and_the_picture(session):
    result = session.result("create_chart", path="t.csv", mark="bar", x="region", y="n")
    assert result["structuredContent"]["rows"] == [
        {"region": "S", "sum_n": 2.2},
        {"region": "N", "sum_n": 1.4},
    ]
    assert any("totals" in warning for warning in result["structuredContent"]["warnings"])
    [image] = [block for block in result["content"] if block["type"] == "image"]
    assert base64.b64decode(image["data"]).startswith(b"\x89PNG")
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
            [["2024", "S", 2.2], ["2024", "N", 1.4]],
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


def test_of_very_many_categories_a_loss_is_kept_and_the_rest_add_up(chart):
    text = "k,n\nloss,-500000\n" + "".join(f"k{n},{n % 900}\n" for n in range(51_000))
    *_, loss, other = rows = chart("bar", "k", text, y="n")
    assert (loss, other[0]) == (["loss", -500_000], "Other (50,951 more)")
    assert sum(value for _, value in rows) == sum(n % 900 for n in range(51_000)) - 500_000


def test_means_have_no_other(chart):
    text = "k,n\n" + "".join(f"k{n},{-n}\n" for n in range(60))
    rows = chart("bar", "k", text, y="n", aggregate="mean")
    assert rows == [[f"k{n}", -n] for n in range(10, 60)]
    assert "Only the 50 largest of 60" in chart.warnings


def test_every_reply_is_small_and_the_widget_gets_all_the_points(session, tmp_path):
    rows = (f"{n * 7919 % 6007},{n * n % 5003},g{n % 8},{'é' * 300}\n" for n in range(6000))
    (tmp_path / "t.csv").write_text("a,b,g,note\n" + "".join(rows), encoding="utf-8")
    replies = [session.result("create_chart", path="t.csv", mark="point", x="a", y="b", color="g")]
    assert "image" in [block["type"] for block in replies[0]["content"]]
    key, packed, length = replies[0]["structuredContent"]["widget_key"], "", 1
    while len(packed) < length:
        replies.append(session.result("fetch_chart", key=key, offset=len(packed)))
        packed += replies[-1]["_meta"]["mcp-host/charts"]["part"]
        length = replies[-1]["_meta"]["mcp-host/charts"]["length"]
    drawing = json.loads(gzip.decompress(base64.b64decode(packed)))
    assert sum(len(data["values"]) for data in drawing["data"]) == 5000
    with pytest.raises(ToolError, match="no longer kept"):
        session.call("fetch_chart", key="other")

    (tmp_path / "wide.csv").write_text(
        ",".join(f"c{n}" for n in range(900)) + f"\n{','.join(['x' * 300] * 900)}" * 3
    )
    replies += [session.result("show_table", path=path) for path in ("t.csv", "wide.csv")]
    sizes = [len(json.dumps(r, ensure_ascii=False, separators=",:").encode()) for r in replies]
    assert max(sizes) < 140_000


def test_a_huge_label_or_title_is_shortened(chart, tmp_path):
    huge = "x" * 50_000
    text = f"k,n\n{huge}1{huge},2\n{huge}2{huge},1\n"
    (first, _), (second, _) = chart("bar", "k", text, y="n", title=huge, output_file="c.html")
    assert ("x1x" in first, "x2x" in second, len(first)) == (True, True, 80)
    assert re.search("<title>x+…x+</title>", (tmp_path / "c.html").read_text(encoding="utf-8"))


def test_without_vl_convert_only_the_table_is_served(serve, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    session = serve(plugin)
    assert "show_table" in session.tools()
    with pytest.raises(ToolError, match="x64 Python"):
        session.call("create_chart", path="t.csv", mark="bar", x="k")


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
    chart("bar", "k", "k\nЖ\U0003134aé\n\U00031349Ω\n")
    assert re.search('no font for letters such as "\U0003134a\U00031349".*svg', chart.warnings)


def test_a_table_is_sorted_whole_and_the_model_gets_few_rows(session, tmp_path):
    (tmp_path / "t.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(250)))
    result = session.result("show_table", path="t.csv", sort="n", descending=True, offset=100)
    assert result["structuredContent"]["rows"] == [[str(n)] for n in range(149, 144, -1)]
    assert result["_meta"]["mcp-host/charts"]["rows"] == [[str(n)] for n in range(149, 49, -1)]


def test_text_sorts_as_in_a_phone_book_and_a_doubt_is_listed(session, tmp_path):
    text = "who,day\nZoe,03/04/2024\nÉmile,04/03/2024\nadam,05/02/2024\n"
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    rows = session.call("show_table", path="t.csv", sort="who")["rows"]
    assert [who for who, _ in rows] == ["adam", "Émile", "Zoe"]
    assert "date_formats" in str(session.call("show_table", path="t.csv", sort="day")["warnings"])
