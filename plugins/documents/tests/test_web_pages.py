from email.message import EmailMessage

import pytest

from mcp_host import ToolError

PLAIN = "<table><tr><th>Who<th>Amount<tr><td>Zoë<td>5 €<tr><td>Ada<td>7 €</table>"
ROWS = ["Who,Amount", "Zoë,5 €", "Ada,7 €"]


@pytest.fixture
def page(read, tmp_path):
    def page(html, name="t.html", part=""):
        (tmp_path / name).write_bytes(html if isinstance(html, bytes) else html.encode())
        return read(name + part)

    return page


@pytest.mark.parametrize("name", ["t.html", "t.xls", "t.csv", "t"])
def test_a_page_is_read_under_any_name(page, name):
    assert page(f"\r\n<!-- export --><html><h1>Statement</h1>{PLAIN}", name) == ROWS


def test_any_encoding_and_a_web_archive(page):
    declared = '<meta charset="{}">' + PLAIN
    archive = EmailMessage()
    archive["MIME-Version"] = "1.0"
    archive.add_related(PLAIN, subtype="html", cte="quoted-printable")
    for content in (
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("cp1252"),
        declared.format("utf-8").encode("cp1252"),
        declared.format("iso-8859-1").encode("cp1252"),
        declared.format("windows-1252").encode(),
        archive.as_bytes(),
    ):
        assert page(content, "t.xls") == ROWS
    japanese = declared.format("Shift_JIS").replace("Zoë", "髙橋").replace(" €", "")
    assert page(japanese.encode("cp932"))[1] == "髙橋,5"


def test_spans_are_merged_cells(page):
    html = """<table>
      <tr><th colspan=99>Sales report
      <tr><th rowspan=2>Region<th rowspan=2>Day<th colspan=2>Amount
      <tr><th>Net<th>Fee
      <tr><td rowspan=0>North<td rowspan=2>25.01.2024<td>10<td rowspan=2>1,50
      <tr><td>20
      <tr><td>26.01.2024<td>30<td>2,50
      <tbody><tr><td>South<td>27.01.2024<td>40<td>3,50
    </table>"""
    assert page(html) == [
        "Region,Day,Amount Net,Amount Fee",
        'North,25.01.2024,10,"1,50"',
        "North,25.01.2024,20,",
        'North,26.01.2024,30,"2,50"',
        'South,27.01.2024,40,"3,50"',
    ]


def test_a_cell_holds_the_text_that_is_shown(page):
    html = """<table><thead><tr><td>Who<td>Amount</thead>
      <tfoot><tr><td>Balance<td>999</tfoot>
      <tr><td> A&amp;B\n <b>Ltd</b><script>x</script>
          <td><span style="display: none">0</span>12<!--3-->
      <tr><td>C<td hidden>9<td>120<sup>1</sup>
      <tr><td>&nbsp;D<td>12<br>345
    </table>"""
    assert page(html) == ["Who,Amount", "A&B Ltd,12", "C,120¹", 'D,"12', '345"']


def test_tables_that_lay_out_a_page_are_passed_over(page):
    box = "<table><tr><td>My bank</table>"
    assert page(f"<table><tr><td>{box}<tr><td>Menu<td>{PLAIN}</table>") == ROWS


def test_one_of_several_tables_must_be_named(page):
    html = PLAIN.replace("<table>", "<table><caption>May</caption>") + PLAIN.replace("Ada", "Bo")
    with pytest.raises(
        ToolError, match=r'2 tables.*t.html#May.*Table 2 has 3 row.*"Who \| Amount"'
    ):
        page(html)
    assert page(html, part="#may") == ROWS
    assert page(html, part="#Table 2")[2] == "Bo,7 €"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<p>Session expired", "holds no table"),
        (PLAIN[:-11], "ends in the middle of a table"),
        ("%PDF-1.7\n1 0 obj", "is a PDF"),
        ("<table><tr>" + "<td colspan=1000>x" * 20 + "</table>", "19,001 columns"),
        (
            f"<table><tr><td rowspan=0>{'x' * 10**6}<td>1" + "<tr>" * 3000 + "</table>",
            "max_unpacked_bytes",
        ),
    ],
    ids=["no table", "cut", "pdf", "wide", "repeats"],
)
def test_refusals(page, content, message):
    with pytest.raises(ToolError, match=message):
        page(content)


def test_tags_that_are_never_closed(page):
    assert page(PLAIN.replace("Ada", "<span>" * 3000 + "Ada")) == ROWS


@pytest.mark.parametrize(
    ("cell", "lines"),
    [
        ("<del>50</del><ins>40</ins>", ["a,40"]),
        ("<s>50</s>40", ['a,"50', '40"']),
        ('<span style="text-decoration: line-through">50</span>40', ['a,"50', '40"']),
        ("<dl><dd>1<dd>2</dl>", ['a,"1', '2"']),
        ("1<hr>2", ['a,"1', '2"']),
        ("<select><option>1<option selected>2<option>3</select>", ["a,2"]),
        ('<input value="12"><input type="hidden" value="9">', ["a,12"]),
        ('<i style="visibility: hidden">9</i>&lrm;1<svg><title>5</title></svg>', ["a,1"]),
        ("(<ix:nonFraction>1<b>2</b></ix:nonFraction>)", ["a,(12)"]),
    ],
)
def test_digits_run_together_only_where_a_browser_shows_one_number(page, cell, lines):
    rows = page(f"<table><tr><th>Who<th>Amount<tr><td>a<td>{cell}<tr><td>b<td>7</table>")
    assert rows[1:-1] == lines


def test_a_header_that_is_written_last_is_shown_first(page):
    html = "<table><tbody><tr><td>a<td>1<tr><td>b<td>2<thead><tr><th>Who<th>Amount</table>"
    assert page(html) == ["Who,Amount", "a,1", "b,2"]
