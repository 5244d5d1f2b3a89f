"""A clean table, and the ways in which people dress one up when they save it."""

import csv
import io
import random
import re
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal

import openpyxl

HEADER = ["region", "item", "day", "amount", "rate"]
REGION, ITEM, DAY, AMOUNT, RATE = range(5)
GERMAN_MONTHS = ["Januar", "Februar", "März", "April", "Mai", "Juni"]
FIRST_DAY, LEAST_RATE = date(2024, 2, 15), Decimal("0.1")


@dataclass
class Sheet:
    """`clean` holds the values, and `rows` the text of the same rows."""

    random: random.Random
    clean: list
    rows: list
    header: list = field(default_factory=lambda: [HEADER])
    above: list = field(default_factory=list)
    after: dict = field(default_factory=dict)
    """Rows that are not data, by the index of the row of data that they follow."""
    beside: list = field(default_factory=list)
    delimiter: str = ","
    encoding: str = "utf-8"
    write_amount = staticmethod(str)

    def add_after(self, index, label, amount):
        row = [label, "", "", self.write_amount(amount), ""]
        self.after.setdefault(index, []).append(row)

    def total(self, region=None):
        return sum(row[AMOUNT] or 0 for row in self.clean if region in (None, row[REGION]))

    def answer(self):
        """The sum and the count of some rows, by region."""
        found = {}
        for region, _, day, amount, rate in self.clean:
            if day >= FIRST_DAY and rate > LEAST_RATE:
                total, count = found.get(region, (0, 0))
                found[region] = total + (amount or 0), count + 1
        return found

    def lines(self):
        body = [one for at, row in enumerate(self.rows) for one in [row, *self.after.get(at, [])]]
        lines = [*self.header, *body]
        if self.beside:
            sides = [*self.beside, *[["", ""]] * len(lines)]
            lines = [[*row, "", *side] for row, side in zip(lines, sides, strict=False)]
        return [*self.above, *lines]

    def encoded(self):
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows(self.lines())
        return text.getvalue().encode(self.encoding)

    def save_as_workbook(self, file):
        """As Excel takes what is typed: plain numbers and ISO dates are no text."""
        book = openpyxl.Workbook()
        for line in self.lines():
            book.active.append(list(map(as_typed, line)))
        book.save(file)


def as_typed(text):
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(text)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text)
    return text.removeprefix("'") or None


def clean_sheet(seed):
    r = random.Random(seed)
    clean = [
        [
            region,
            r.choice(["bolt", "nut", "washer"]),
            date(2024, 1, 1) + timedelta(r.randrange(180)),
            Decimal(r.randrange(-50_000, 400_000)).scaleb(-2),
            Decimal(r.randrange(1, 400)).scaleb(-3),
        ]
        for region in ("North", "South", "East")
        for _ in range(r.randrange(4, 8))
    ]
    return Sheet(r, clean, [list(map(str, row)) for row in clean])


def rewrite(sheet, column, write):
    for values, row in zip(sheet.clean, sheet.rows, strict=True):
        if values[column] is not None:
            row[column] = write(values[column])


def write_amounts(sheet, write):
    sheet.write_amount = write
    rewrite(sheet, AMOUNT, write)


def decimal_commas(sheet):
    sheet.delimiter = ";"
    write_amounts(sheet, lambda amount: f"{amount:,}".translate(str.maketrans(",.", ".,")))
    rewrite(sheet, RATE, lambda rate: str(rate).replace(".", ","))


def credits_and_debits(sheet):
    write_amounts(sheet, lambda amount: f"{abs(amount):,} {'DR' if amount < 0 else 'CR'}")


def guarded_negatives(sheet):
    write_amounts(sheet, lambda amount: f"'{amount}" if amount < 0 else str(amount))


def percentages(sheet):
    rewrite(sheet, RATE, lambda rate: f"{rate.scaleb(2)}%")


def german_months(sheet):
    rewrite(sheet, DAY, lambda day: f"{day.day}. {GERMAN_MONTHS[day.month - 1]} {day.year}")


def short_years(sheet):
    rewrite(sheet, DAY, lambda day: f"{day:%d/%m/%y}")


def pending_cell(sheet):
    at = sheet.random.randrange(1, len(sheet.rows))
    sheet.clean[at][AMOUNT], sheet.rows[at][AMOUNT] = None, sheet.random.choice(["pending", ":"])


def footnoted_cell(sheet):
    at = sheet.random.randrange(len(sheet.rows))
    sheet.clean[at][AMOUNT], sheet.rows[at][AMOUNT] = Decimal(420), "420 p"


def cyrillic(sheet):
    sheet.encoding = "cp1251"
    names = {"North": "Северный округ", "South": "Южный округ", "East": "Восточный округ"}
    for values, row in zip(sheet.clean, sheet.rows, strict=True):
        values[REGION] = row[REGION] = names[values[REGION]]


def labels_once(sheet):
    for at in range(1, len(sheet.rows)):
        if sheet.clean[at][REGION] == sheet.clean[at - 1][REGION]:
            sheet.rows[at][REGION] = ""


def subtotals(sheet):
    last_rows = {row[REGION]: at for at, row in enumerate(sheet.clean)}
    for region, at in last_rows.items():
        sheet.add_after(at, f"{region} Total", sheet.total(region))


def unmarked_subtotals(sheet):
    last_rows = {row[REGION]: at for at, row in enumerate(sheet.clean)}
    for region, at in last_rows.items():
        amount, like = sheet.write_amount(sheet.total(region)), sheet.rows[at]
        sheet.after[at] = [[like[REGION], "hardware", like[DAY], amount, like[RATE]]]


def rule_under_header(sheet):
    sheet.header = [HEADER, ["------"] * len(HEADER)]


def statistics(sheet):
    total(sheet)
    sheet.add_after(len(sheet.rows) - 1, "Average", round(sheet.total() / len(sheet.rows), 2))


def total(sheet):
    sheet.add_after(len(sheet.rows) - 1, "Total", sheet.total())


def stale_total(sheet):
    label = sheet.random.choice(["Total", "Grand total"])
    sheet.add_after(len(sheet.rows) - 1, label, sheet.total() + 105)


def unmarked_total(sheet):
    row = ["Country", "all", sheet.rows[-1][DAY], sheet.write_amount(sheet.total())]
    sheet.after.setdefault(len(sheet.rows) - 1, []).append([*row, sheet.rows[0][RATE]])


def closing_balance(sheet):
    last = sheet.rows[-1]
    row = [last[REGION], "Closing balance", last[DAY], sheet.write_amount(Decimal(77)), last[RATE]]
    sheet.after.setdefault(len(sheet.rows) - 1, []).append(row)


def titles(sheet):
    sheet.above = [["Sales by region"], ["Printed on 2 May"], []]


def summary_above(sheet):
    sheet.above = [["account", "opening", "closing"], ["A", "1", "2"], ["B", "3", "4"], []]


def table_beside(sheet):
    sheet.beside = [["supplier", "days"], ["Acme", "30"], ["Bolt Co", "45"]]


def survey_header(sheet):
    questions = ["Where was it?", "What was it?", "When was it?", "How much?", "What share?"]
    sheet.header = [HEADER, questions, [f'{{"ImportId":"QID{n}"}}' for n in range(5)]]


def torn_row(sheet):
    whole = sheet.rows[1]
    sheet.after.setdefault(1, []).append([whole[REGION], "nut", "large", *whole[DAY:]])


# One of each group at most, in this order.
GROUPS = [
    [cyrillic, german_months],
    [decimal_commas, credits_and_debits, guarded_negatives, percentages],
    [pending_cell, footnoted_cell, short_years],
    [labels_once],
    [subtotals, unmarked_subtotals, torn_row, table_beside, survey_header, rule_under_header],
    [total, stale_total, unmarked_total, closing_balance, statistics],
    [titles, summary_above],
]


def dressed_sheet(seed):
    """With the names of what was done to it."""
    sheet = clean_sheet(seed)
    chosen = [sheet.random.choice(group) for group in GROUPS if sheet.random.random() < 0.5]
    for dress in chosen:
        dress(sheet)
    return sheet, [dress.__name__ for dress in chosen]
