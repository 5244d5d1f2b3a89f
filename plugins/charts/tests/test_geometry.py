"""What a reader would measure in the picture, against its own axes, is what the table says."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from pytest import approx

from mcp_host_charts import plugin

# Not in the order of time. Nobody has rows in March, and b has none in May.
GAPS = """month,team,n
Apr 2024,a,30
Jan 2024,a,10
Jan 2024,b,5
Feb 2024,a,20
Feb 2024,b,-15
Apr 2024,b,8
May 2024,a,-10
Jun 2024,a,40
Jun 2024,b,12
"""
JAN, FEB, MAR, APR, MAY, JUN = range(6)
MONTHS = [f"{month} 2024" for month in ("Jan", "Feb", "Mar", "Apr", "May", "Jun")]
NUMBER = r"-?[\d.]+(?:e-?\d+)?"


class Picture:
    """An SVG. A place among categories is the position of its label, from 0."""

    def __init__(self, file):
        self._root = ElementTree.parse(file).getroot()
        self.across, self.down = [], []
        for group in self._groups("role-axis-label"):
            ticks = [(" ".join(text.itertext()), *_origin(text)) for text in group]
            if len({y for _, _, y in ticks}) == 1 and not self.across:
                self.across = [(text, x) for text, x, _ in ticks]
            else:
                self.down = [(text, y - 4) for text, _, y in ticks]  # a baseline is 4 lower

    def _groups(self, name):
        return [one for one in self._root.iter() if name in one.get("class", "").split()]

    def marks(self, name):
        return [mark for group in self._groups(name) for mark in group]

    def texts(self, name):
        return [" ".join(mark.itertext()) for mark in self.marks(name)]

    def x(self, pixel):
        return _read(self.across, pixel)

    def y(self, pixel):
        return _read(self.down, pixel)

    def boxes(self, name):
        """The ranges that each covers across and down."""
        found = []
        for mark in self.marks(name):
            x, y, width, height, _ = map(float, re.findall(NUMBER, mark.get("d")))
            across, down = map(self.x, (x, x + width)), map(self.y, (y, y + height))
            found.append((*sorted(across), *sorted(down)))
        return found

    def paths(self, name):
        corners = [re.findall(f"({NUMBER}),({NUMBER})", mark.get("d")) for mark in self.marks(name)]
        return [[(self.x(float(x)), self.y(float(y))) for x, y in path] for path in corners]

    def dots(self):
        seen = [_origin(mark) for mark in self.marks("dots") if mark.get("opacity") != "0"]
        return [(self.x(x), self.y(y)) for x, y in seen]


def _origin(mark):
    return tuple(map(float, re.findall(NUMBER, mark.get("transform"))[:2]))


def _read(ticks, pixel):
    try:
        first, last = (
            float(text.replace(",", "").replace("−", "-")) for text, _ in ticks[:: len(ticks) - 1]
        )
    except ValueError:
        first, last = 0, len(ticks) - 1
    return first + (last - first) * (pixel - ticks[0][1]) / (ticks[-1][1] - ticks[0][1])


def about(shapes, margin=0.3):
    return [approx(shape, abs=margin) for shape in shapes]


@pytest.fixture
def draw(serve, tmp_path):
    session = serve(plugin)

    def draw(text, mark, x, **more):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        more |= {"output_file": "c.svg", "overwrite": True}
        session.call("create_chart", path="t.csv", mark=mark, x=x, **more)
        return Picture(tmp_path / "c.svg")

    return draw


def bars(picture):
    return [((left + right) / 2, low, high) for left, right, low, high in picture.boxes("bars")]


def test_bars_keep_an_absent_month_and_stack_away_from_zero(draw):
    picture = draw(GAPS, "bar", "month", y="n", color="team")
    assert [text for text, _ in picture.across] == MONTHS
    of_a = [(JAN, 0, 10), (FEB, 0, 20), (APR, 0, 30), (MAY, -10, 0), (JUN, 0, 40)]
    of_b = [(JAN, 10, 15), (FEB, -15, 0), (APR, 30, 38), (JUN, 40, 52)]
    assert bars(picture) == about(of_a + of_b)
    assert picture.texts("values") == ["10", "20", "30", "−10", "40", "5", "−15", "8", "12"]
    [zero] = picture.marks("zero")
    assert picture.y(_origin(zero)[1]) == approx(0, abs=0.3)

    picture = draw(GAPS, "bar", "month", y="n", color="team", aggregate="mean")
    assert bars(picture)[-2:] == about([(APR + 0.2, 0, 8), (JUN + 0.2, 0, 12)], 0.15)


def test_lines_break_where_a_series_has_no_rows(draw):
    picture = draw(GAPS, "line", "month", y="n", color="team")
    of_a = [[(JAN, 10), (FEB, 20)], [(APR, 30), (MAY, -10), (JUN, 40)]]
    of_b = [[(JAN, 5), (FEB, -15)], [(APR, 8)], [(JUN, 12)]]
    assert picture.paths("lines") == list(map(about, of_a + of_b))
    assert picture.dots() == about(point for run in of_a + of_b for point in run)


def test_stacked_areas_are_zero_in_a_gap_and_never_overlap(draw):
    areas = draw(GAPS, "area", "month", y="n", color="team").paths("areas")
    tops = [[y for _, y in area[:6]] for area in areas]
    bases = [[y for _, y in reversed(area[6:])] for area in areas]
    above = [[10, 20, 0, 30, 0, 40], [15, 20, 0, 38, 0, 52]]
    below = [[0, 0, 0, 0, -10, 0], [0, -15, 0, 0, -10, 0]]
    assert tops == about(above + below)
    assert bases == about([[0] * 6, above[0], [0] * 6, below[0]])
    assert len(draw(GAPS, "area", "month", y="n", aggregate="mean").paths("areas")) == 2


@pytest.mark.parametrize(
    ("x", "cells", "ticks"),
    [
        ("t", ["Q4", "Q1", "Q2"], ["Q1", "Q2", "Q3", "Q4"]),
        ("t", ["2024-03", "2023-12", "2024-01"], ["2023-12", "2024-01", "2024-02", "2024-03"]),
        ("t", ["202403", "202312", "202401"], ["202312", "202401", "202402", "202403"]),
        ("t", ["1993", "1990", "1991"], ["1990", "1991", "1992", "1993"]),
        (
            "t",
            ["30.04.2024", "31.01.2024", "29.02.2024"],
            ["31.01.2024", "29.02.2024", "31.03.2024", "30.04.2024"],
        ),
        (
            "t:week",
            ["2021-01-12", "2020-12-22", "2021-01-01"],
            ["2020-W52", "2020-W53", "2021-W01", "2021-W02"],
        ),
    ],
)
def test_an_absent_period_keeps_its_place(draw, x, cells, ticks):
    text = "t,n\n" + "".join(f"{cell},{n}\n" for cell, n in zip(cells, (1, 3, 2), strict=True))
    picture = draw(text, "line", x, y="n")
    assert [text for text, _ in picture.across] == ticks
    assert [[y for _, y in path] for path in picture.paths("lines")] == about([[3, 2], [1]], 0.1)


def test_a_daily_line_crosses_weekends_but_not_an_absent_month(draw):
    days = [
        f"2024-{month}-{day:02}"
        for month in ("01", "04")
        for day in range(1, 27)
        if day % 7 not in (6, 0)
    ]
    picture = draw("day,n\n" + "".join(f"{day},1\n" for day in days), "line", "day", y="n")
    assert list(map(len, picture.paths("lines"))) == [20, 20]


def test_other_categories_on_a_line_keep_the_order_of_the_file(draw):
    picture = draw("step,n\nvisit,2\nconstructor,-9\n__proto__,5\n", "line", "step", y="n")
    assert [text for text, _ in picture.across] == ["visit", "constructor", "__proto__"]
    assert picture.paths("lines") == [about([(0, 2), (1, -9), (2, 5)])]


def test_an_hourly_line_breaks_at_an_outage_and_a_stack_is_zero_there(draw):
    hours = [f"2024-03-0{day} {hour:02}:00+01:00" for day in (1, 3) for hour in range(6)]
    text = "t,n\n" + "".join(f"{hour},4\n" for hour in hours)
    picture = draw(text, "line", "t", y="n")
    assert list(map(len, picture.paths("lines"))) == [6, 6]
    assert "t (UTC)" in picture.texts("role-axis-title")
    [area] = draw(text, "area", "t", y="n").paths("areas")
    assert [y for _, y in area[:14]] == about([4] * 6 + [0, 0] + [4] * 6)


def test_days_written_as_numbers_are_evenly_spaced_across_the_new_year(draw):
    picture = draw("day,n\n20231230,1\n20231231,2\n20240101,3\n", "line", "day", y="n")
    assert [text for text, _ in picture.across] == ["20231230", "20231231", "20240101"]
    assert [x for x, _ in picture.dots()] == about([20231230, 20235665.5, 20240101], 20)


def test_a_line_goes_through_all_of_many_categories(draw):
    text = "run,n\n" + "".join(f"build {n},{n % 7}\n" for n in range(70))
    [line] = draw(text, "line", "run", y="n").paths("lines")
    assert [y for _, y in line] == about([n % 7 for n in range(70)], 0.1)


def test_points(draw):
    picture = draw("a,b\n-3,20\n8,-40\n5,\n12,0\n", "point", "a", y="b")
    assert picture.dots() == about([(-3, 20), (8, -40), (12, 0)])


def test_a_histogram_centres_whole_numbers_and_takes_durations(draw):
    picture = draw("n\n-2\n-2\n0\n3\n3\n3\n", "histogram", "n")
    assert bars(picture) == about([(-2, 0, 2), (0, 0, 1), (3, 0, 3)], 0.03)
    picture = draw("worked\n0:10:00\n0:50:00\n25:30:00\n", "histogram", "worked")
    assert [text for text, _ in picture.across][:2] == ["00:00", "02:00"]
    assert bars(picture) == about([(0.25, 0, 2), (12.75, 0, 1)], 0.03)


def test_a_heatmap_leaves_gaps_empty_and_tells_losses_from_gains(draw):
    picture = draw(GAPS, "heatmap", "month", y="team", color="n")
    middles = [(round(left + 0.5), round(top + 0.5)) for left, _, top, _ in picture.boxes("cells")]
    fills = [map(int, re.findall(r"\d+", cell.get("fill"))) for cell in picture.marks("cells")]
    is_red = {middle: red > blue for middle, (red, _, blue) in zip(middles, fills, strict=True)}
    gains = [(JAN, 0), (JAN, 1), (FEB, 0), (APR, 0), (APR, 1), (JUN, 0), (JUN, 1)]
    assert is_red == dict.fromkeys(gains, False) | {(FEB, 1): True, (MAY, 0): True}


def test_boxes(draw):
    text = "q,n\n" + "".join(f"Q3,{n}\nQ1,{n - 30}\n" for n in (0, 10, 20, 30, 60))
    picture = draw(text, "box", "q", y="n")
    assert [text for text, _ in picture.down] == ["Q1", "Q2", "Q3"]
    assert picture.boxes("boxes") == about([(-20, 0, -0.3, 0.3), (10, 30, 1.7, 2.3)])
    assert [picture.x(_origin(line)[0]) for line in picture.marks("medians")] == about([-10, 20])
    assert [picture.x(_origin(line)[0]) for line in picture.marks("whiskers")] == about([-30, 0])


def test_long_names_stay_whole_and_apart(draw):
    names = [f"Northern Regional Distribution and Logistics Company, branch {n}" for n in range(40)]
    text = "k,n\n" + "".join(f'"{name}",{20 - n}\n' for n, name in enumerate(names))
    picture = draw(text, "bar", "k", y="n")
    assert [text for text, _ in picture.down] == names
    assert min(below - above for (_, above), (_, below) in pairwise(picture.down)) > 2 * 14
    assert [box[:2] for box in picture.boxes("bars")] == about(
        sorted([0, 20 - n]) for n in range(40)
    )
    assert "0" in dict(picture.across)


def test_numbers_are_written_as_in_their_column(draw):
    text = "Jahr;Betrag\n1990;13.495,30 €\n1991;-2.000,00 €\n"
    picture = draw(text, "bar", "Jahr", y="Betrag")
    assert picture.texts("values") == ["13.495,30\u00a0€", "−2.000,00\u00a0€"]
    assert {"1990", "5.000\u00a0€"} <= set(picture.texts("role-axis-label"))
    assert "Sum of Betrag" in picture.texts("role-axis-title")


def test_percentages_are_written_as_percentages(draw):
    picture = draw("k,rate\na,12.5%\nb,-3.25%\na,10%\n", "bar", "k", y="rate", aggregate="mean")
    assert picture.texts("values") == ["11.25%", "−3.25%"]
    assert [text for text, _ in picture.down] == ["−5%", "0%", "5%", "10%", "15%"]
