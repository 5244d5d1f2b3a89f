"""Generated files in generated dialects, against a plain Python model."""

import operator
import statistics
from dataclasses import dataclass
from decimal import Decimal

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

quick = settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
COMPARISONS = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}

notes = st.text("abé€ ,;|\t\"'\n\r\\", max_size=6).map(lambda text: f"x{text}y")
amounts = st.decimals(-5000, 5000, places=2).map(lambda amount: amount + 0)
rows = st.lists(
    st.tuples(
        st.sampled_from(["north", "süd", "east"]),
        st.none() | amounts,
        st.dates().filter(lambda d: d.year > 999),
        notes,
    ),
    min_size=1,
    max_size=8,
)


@dataclass
class File:
    """A table, and its text cell by cell, so that a test can work out the bytes of an edit."""

    rows: list
    top: str
    cells: list
    ends: list
    delimiter: str
    encoding: tuple

    def encode(self, cells=None):
        lines = zip(self.cells if cells is None else cells, self.ends, strict=True)
        body = "".join(
            (self.delimiter.join(row) + end if row else "") + blank for row, (end, blank) in lines
        )
        return (self.encoding[0] + self.top + body).encode(self.encoding[1])


def quoted(text, delimiter, always):
    needed = any(mark in text for mark in (delimiter, '"', "\r", "\n"))
    return '"' + text.replace('"', '""') + '"' if always or needed else text


@st.composite
def files(draw):
    table, delimiter = draw(rows), draw(st.sampled_from(",;\t|"))
    ends = draw(st.sampled_from([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]]))
    marks = str.maketrans(",.", ".,") if draw(st.booleans()) else {}
    grouping, day_form = (
        draw(st.sampled_from(["", ","])),
        draw(st.sampled_from(["%Y-%m-%d", "%d.%m.%Y"])),
    )
    cells, endings = [], []
    for number, (group, amount, day, note) in enumerate(table):
        written = "" if amount is None else f"{amount:{grouping}f}".translate(marks)
        texts = [str(number), group, written, day.strftime(day_form), note]
        cells.append([quoted(text, delimiter, draw(st.booleans())) for text in texts])
        end = draw(st.sampled_from(ends))
        endings.append((end, draw(st.sampled_from(["", "", end, delimiter * 4 + end]))))
    title = draw(
        st.sampled_from(["", "Report\n", f"Report{delimiter * 4}\n\n", f"sep={delimiter}\n"])
    )
    top = (title + delimiter.join(["id", "group", "amount", "day", "note"]) + "\n").replace(
        "\n", ends[0]
    )
    encoding = draw(
        st.sampled_from(
            [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("", "cp1252")]
        )
    )
    return File(table, top, cells, endings, delimiter, encoding)


@quick
@given(
    files(), st.sampled_from(list(COMPARISONS)), st.decimals(-5000, 5000, places=3), st.booleans()
)
def test_queries_agree_with_the_model(call, write, file, name, bound, descending):
    result = call(
        "query_csv",
        path=write(file.encode()),
        filters=[
            {
                "any": [
                    {"column": "amount", "operator": name, "value": float(bound)},
                    {"column": "amount", "operator": "is_null"},
                ]
            }
        ],
        sort=[{"column": "day", "direction": "desc" if descending else "asc"}],
    )
    kept = [
        (n, row)
        for n, row in enumerate(file.rows)
        if row[1] is None or COMPARISONS[name](row[1], bound)
    ]
    kept.sort(key=lambda pair: pair[1][2], reverse=descending)
    assert [(row["id"], row["note"]) for row in result["rows"]] == [
        (str(n), row[3]) for n, row in kept
    ]


@quick
@given(files())
def test_summaries_agree_with_the_model(call, write, file):
    models = {"sum": sum, "minimum": min, "maximum": max, "median": statistics.median}
    wanted = [{"column": "amount", "function": name, "output_name": name} for name in models]
    result = call(
        "summarize_csv", path=write(file.encode()), group_by=["group"], aggregations=wanted
    )
    assert [row["group"] for row in result["rows"]] == list(
        dict.fromkeys(row[0] for row in file.rows)
    )
    for found in result["rows"]:
        values = [row[1] for row in file.rows if row[0] == found["group"] and row[1] is not None]
        for name, model in models.items():
            assert (found[name] is not None and Decimal(str(found[name]))) == (
                bool(values) and model(values)
            )


@quick
@given(files(), notes)
def test_edits_keep_every_untouched_byte(call, write, tmp_path, file, note):
    match = [{"column": "group", "operator": "=", "value": "north"}]
    common = {"path": write(file.encode()), "match": match, "dry_run": False, "overwrite": True}
    hits = list(zip((row[0] == "north" for row in file.rows), file.cells, strict=True))

    updated = call("update_rows", **common, set={"note": note})["output_file"]
    cells = [
        [*row[:4], quoted(note, file.delimiter, row[4][0] == '"')] if hit else row
        for hit, row in hits
    ]
    assert (tmp_path / updated).read_bytes() == file.encode(cells)

    deleted = call("delete_rows", **common)["output_file"]
    assert (tmp_path / deleted).read_bytes() == file.encode(
        [None if hit else row for hit, row in hits]
    )
