"""Results of formulas that have none stored."""

import time
from datetime import date

import pytest

from mcp_host.tabular import Limits
from mcp_host_excel import jobs
from mcp_host_excel.viewing.views import Request

ROWS = [
    ["name", "side", "qty"],
    ["Ann", "N", 10],
    ["Bob", "S", 20],
    ["Cy", "N", 30],
    ["Di", "W", 5],
]
NAMES = {
    "Qty": "Data!$C$2:$C$5",
    "Growing": "OFFSET(Data!$C$2,0,0,COUNT(Data!$C:$C))",
    "Month": "OFFSET(Data!$C$2,0,0)",
    "ThisRow": "Data!$C1",
    "Rate": "0.5",
    "Sides": '{"N","S"}',
}
RESULTS = {
    # Arrays that need no array formula
    'SUM(SUMIFS(C2:C5,B2:B5,{"N","S"}))': 60,
    "SUM(SUMIF(B2:B5,Sides,C2:C5))": 60,
    "SUM(LARGE(C2:C5,{1,2}))": 50,
    'OR(ISNUMBER(SEARCH({"x","nn"},A2)))': True,
    'MIN(FIND({0,1,2,3},"ab3"&"0123"))': 3,
    'IFERROR(LOOKUP(2,1/(B2:B5="N"),A2:A5),"")': "Cy",
    'LOOKUP(9E+99,--LEFT("123abc",ROW(1:9)))': 123,
    'AGGREGATE(14,6,C2:C5/(B2:B5="N"),1)': 30,
    'INDEX(A2:A5,MATCH(1,INDEX((B2:B5="N")*(C2:C5>10),0),0))': "Cy",
    # Where Excel does take one value
    "SUM(C2:C5*2)": "#VALUE!",
    'SUM(VLOOKUP("Bob",A2:C5,{3,3},0))': 20,
    "ISBLANK(D2:D2)": True,
    "C2:C2+1": 11,
    # An array for an argument that is usually one value
    '{=SUM(VLOOKUP("Bob",A2:C5,{3,3},0))}': 40,
    "SUMPRODUCT(LOOKUP(C2:C5,{0,10,20},{1,2,3}))": 9,
    "SUMPRODUCT(SUBTOTAL(3,OFFSET(A2,ROW(A2:A5)-ROW(A2),0)),C2:C5)": 65,
    "SUMPRODUCT(N(OFFSET(C2,{0,2},0)))": 40,
    'SUMPRODUCT(--MID(12345,ROW(INDIRECT("1:5")),1))': 15,
    "SUMPRODUCT(_xlfn.LET(_xlpm.x,C2:C5,_xlpm.x*2))": 130,
    # Names and tables
    '{=IFERROR(INDEX(A:A,SMALL(IF(Qty>10,ROW(Qty)),2)),"")}': "Cy",
    "SUMPRODUCT(ROW(Growing))": 14,
    "SUM(OFFSET(Growing,1,0,2))": 50,
    "AGGREGATE(9,6,Growing)": 65,
    'SUM(INDIRECT("qty"),INDIRECT("People[qty]"))': 130,
    'VLOOKUP("Bob",People,3,0)': 20,
    "MONTH(Month+31)": 2,
    "ROUND(RATE(1,0,-100,150)/Rate,6)": 1,
    # A last range that Excel stretches
    'SUMIF(A:B,"Cy",C:C)': 30,
    'SUMIF(B2:B5,"N",C2:C3)': 40,
    'LOOKUP("Cy",A2:A5,C2:C3)': 30,
    # Edges
    "DATE(1900,1,22222)": 22222,
    "DATE(1900,3,-1)": 59,
    "DATE(2024,1,C4+2)": 45323,
    "DEVSQ(A2:A5)": "#NUM!",
    "DEVSQ(C2:C4)": 200,
    "MODE(C2,10,D2)": "#VALUE!",
    "MODE(C2:D5,10)": 10,
    "SUMPRODUCT(D2:D2,C2:C2)": "#VALUE!",
    "SUMPRODUCT(C2:C2,C3:C3)": 200,
    "SUMXMY2(C2:C3,C3:C4)": 200,
    'ADDRESS(2,3,4,TRUE,"My sheet")': "'My sheet'!C2",
}


@pytest.fixture
def computed(book, session):
    """The formulas stand in column H, from row 10."""

    def computed(*formulas):
        with book(ROWS) as made:
            columns = [{"header": name} for name in ROWS[0]]
            made.sheet.add_table("A1:C5", {"name": "People", "columns": columns})
            for name, formula in NAMES.items():
                made.define_name(name, f"={formula}")
            for row, formula in enumerate(formulas, 10):
                made.sheet.write_formula(f"H{row}", formula)
        return session.call("read_cells", path="b.xlsx#Data!H:H")

    return computed


def test_the_formulas_of_forums(computed):
    reply = computed(*RESULTS)
    assert dict(zip(RESULTS, reply["cells"].values(), strict=True)) == RESULTS


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("SUMX2MY2(A2:A3,C2:C3)", "SUMX2MY2"),
        ("SUMXMY2(2,4)", "SUMXMY2"),
        ('ADDRESS(2,3,1,TRUE,"[Book1]Data")', "ADDRESS"),
        ("ThisRow*2", "relative reference"),
        ("C2,C3", "list of ranges"),
        ("INDEX(H:H,ROW())+1", "circular"),
        ("SUM(C2,OFFSET(H9,1,0))", "circular"),
    ],
)
def test_what_the_engine_would_get_wrong_has_no_value(computed, formula, cause):
    reply = computed(formula)
    assert reply["cells"] == {} and cause in reply["warnings"][0]


def test_an_offset_from_the_formulas_own_cell_is_no_cycle(computed):
    assert computed("7", "SUM(H10:OFFSET(H11,-1,0))")["cells"] == {"H10": 7, "H11": 7}


def test_a_corrected_formula_is_filled_down(book, session):
    book([[n, f"=SUM(A{n}*LARGE(A$1:A$3,{{1,2}}))"] for n in (1, 2, 3)]).close()
    reply = session.call("read_cells", path="b.xlsx#Data!B:B")
    assert list(reply["cells"].values()) == [5, 10, 15]


def test_a_formula_without_a_value_stops_a_spill(book, patch, session):
    with book([[None, ("=FOO()", "#N/A"), None, 1, 2]]) as made:
        made.sheet.write_dynamic_array_formula("A1", "=D1:E1")
    patch({"<v>#N/A</v>": ""})
    assert session.call("read_cells", path="b.xlsx#Data!A1")["cells"] == {"A1": "#SPILL!"}


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The zone cannot be set")
@pytest.mark.parametrize("zone", ["EAST-14", "WEST+12"])
def test_today_is_the_users_day(book, tmp_path, monkeypatch, zone):
    book([['=TEXT(TODAY(),"yyyy-mm-dd")']]).close()
    request = Request("b.xlsx", "Data", (), (), None, {}, 1000)
    try:
        with monkeypatch.context() as patched:
            patched.setenv("TZ", zone)
            time.tzset()
            before = str(date.today())
            today = jobs.view(tmp_path / "b.xlsx", zone, Limits(), request)["cells"]["A1"]
            assert today in (before, str(date.today()))
    finally:
        time.tzset()
