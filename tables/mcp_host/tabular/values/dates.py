"""Dates and times as people write them: one order of day, month and year for a whole column."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from mcp_host.tabular.sql import sql_text
from mcp_host.tabular.values.month_names import ENGLISH, month_named

ISO_DAY = "%Y-%m-%d"
FIRST_YEAR = 1950
"""Of the hundred that two digits stand for."""
IN_WORDS = "words"
"""Stands for a format in `day_formats`: the month is a word, in a form that strptime lacks."""

# The form of a day, and the formats that it could be in. The likelier one comes first.
_DAYS = {
    r"\d{4}([-/.])\d\d?\1\d\d?": ("%Y_%m_%d",),
    r"\d\d?([-/.])\d\d?\1\d{4}": ("%d_%m_%Y", "%m_%d_%Y"),
    r"\d\d?(/)\d\d?/\d\d": ("%d_%m_%y", "%m_%d_%y"),
    r"\d\d(-)\d\d-\d\d": ("%d_%m_%y", "%m_%d_%y"),
    r"\d\d(\.)\d\d\.\d\d": ("%d_%m_%y",),
    r"\d{4}(年)\d\d?月\d\d?日": ("%Y_%m月%d日",),
    r"\d\d?([- /])[A-Za-z]{3,9}\1\d{4}": ("%d_%b_%Y", "%d_%B_%Y"),
    r"\d\d?([- /])[A-Za-z]{3}\1\d\d": ("%d_%b_%y",),
    r"[A-Za-z]{3,9}( )\d\d?, \d{4}": ("%b_%d, %Y", "%B_%d, %Y"),
    r"[A-Za-z]{3,9}( )\d\d? \d{4}": ("%b_%d_%Y", "%B_%d_%Y"),
}
_FORMS = {re.compile(form, re.ASCII): formats for form, formats in _DAYS.items()}
_WORD = r"[^\W\d_]"
_MONTH = rf"(?P<month>{_WORD}{{3,12}})\.?"
_DAY = r"\d\d?(?:\.|st|nd|rd|th|er|º)?"
_WEEKDAY = rf"(?:{_WORD}{{2,12}}(?:-feira)?\.?,? (?:de[nr] )?)?"
_WORDY_FORMS = [
    re.compile(
        rf"{_WEEKDAY}{_DAY}[- /]?(?:de |of )?{_MONTH},?[- /]?(?:de )?(\d{{4}}|\d\d)(?: г\.)?"
    ),
    re.compile(rf"{_WEEKDAY}{_MONTH} {_DAY},? (\d{{4}})"),
]
_DAY_AND_YEAR = r"^[^0-9]*([0-9]{1,2})[^0-9]+([0-9]{4}|[0-9]{2})(?: г\.)?(.*)$"
_TIME_FORM = re.compile(
    r"([ T])\d\d?:\d\d(:\d\d)?(\.\d{1,6})?(?:( ?)([AaPp][Mm])|( ?)(Z|[-+]\d\d(?::?\d\d)?))?$",
    re.ASCII,
)
_REST = r":[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?"
VALID_TIME = re.compile(
    rf"[ T](?:(?:0?[1-9]|1[0-2]){_REST} ?[AaPp][Mm]"
    rf"|(?:[01]?\d|2[0-3]){_REST}(?: ?(?:Z|[-+][01]\d(?::?[0-5]\d)?))?)(?![^\x1f])",
    re.ASCII,
)
"""A time at the end of a cell, also where cells are joined by U+001F."""


@dataclass(frozen=True)
class Dates:
    """How one column writes its dates."""

    formats: tuple[str, ...] = (ISO_DAY,)
    """strptime formats. The first that fits a cell reads it."""
    first_year: int = FIRST_YEAR
    month_words: tuple[str, ...] = ()
    """Where months have other names: those, in lower case. Cells are first put as in 3 Mar 2024."""

    @property
    def has_time(self) -> bool:
        return any(re.search("%[HIMSXc]", form) for form in self.formats)

    @property
    def days(self) -> tuple[str, ...]:
        """The formats without their times of day."""
        return tuple(dict.fromkeys(re.split("[ T]%[HI]", form)[0] for form in self.formats))

    @property
    def sql_type(self) -> str:
        if any("%z" in form for form in self.formats):
            return "TIMESTAMPTZ"
        return "TIMESTAMP" if self.has_time else "DATE"

    def parse(self, cell: str) -> datetime | None:
        """The cell's moment, in UTC if it names a zone; None if it is not in this notation."""
        if self.month_words:
            cell = self._in_english(cell)
        for form in self.formats:
            try:
                # PostgreSQL writes a zone as +02, which strptime knows only as +0200.
                text = re.sub(r"(:\d\d[.\d]* ?[-+]\d\d)$", r"\g<1>00", cell.strip())
                moment = datetime.strptime(text, form)
                if "%y" in form:
                    year = self.first_year + (moment.year - self.first_year) % 100
                    moment = moment.replace(year=year)
                return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
            except (ValueError, OverflowError, re.error):
                continue
        return None

    def sql(self, text: str) -> str:
        """`parse` as a DuckDB expression. Where cells name a zone, set TimeZone to UTC."""
        if self.month_words:
            text = self._sql_in_english(text)
        # DuckDB reads "24" as the year 24, and takes "epoch" and "infinity".
        with_century = [form for form in self.formats if "%Y" in form]
        others = [form for form in self.formats if "%Y" not in form]
        readings = [
            self._sql_reading(text, formats, digits)
            for formats, digits in ((with_century, "[0-9]{4}"), (others, "[0-9]"))
            if formats
        ]
        return readings[0] if len(readings) == 1 else f"coalesce({', '.join(readings)})"

    def _sql_reading(self, text: str, formats: list[str], digits: str) -> str:
        listed = ", ".join(map(sql_text, formats))
        # DuckDB knows no zone "Z".
        zoned = f"regexp_replace({text}, 'Z *$', '+00:00')" if "%z" in listed else text
        moment = f"CAST(try_strptime({zoned}, [{listed}]) AS {self.sql_type})"
        if "%y" in listed:
            centuries = f"CAST(floor((year({moment}) - {self.first_year}) / 100) AS INTEGER)"
            moment = f"CAST({moment} - to_years(100 * {centuries}) AS {self.sql_type})"
        return f"CASE WHEN regexp_matches({text}, '{digits}') THEN {moment} END"

    @property
    def _last_month_word(self) -> str:
        """The last, since a weekday comes first, and mar is Tuesday in Spanish."""
        words = "|".join(self.month_words)
        return f"^(?:.*[- /.,0-9])?({words})[- /.,0-9]"

    def _in_english(self, cell: str) -> str:
        word = re.search(self._last_month_word, cell.lower())
        numbers = re.search(_DAY_AND_YEAR, cell)
        if not (word and numbers):
            return cell
        day, year, time = numbers.groups()
        return f"{day} {_abbreviated(word[1])} {year}{time}"

    def _sql_in_english(self, text: str) -> str:
        word = f"regexp_extract(lower({text}), {sql_text(self._last_month_word)}, 1)"
        numbers = sql_text(_DAY_AND_YEAR)
        cases = [
            rf"WHEN '{name}' THEN regexp_replace({text}, {numbers}, '\1 {_abbreviated(name)} \2\3')"
            for name in self.month_words
        ]
        return f"CASE {word} {' '.join(cases)} ELSE {text} END"


def names_month(day_format: str) -> bool:
    return day_format == IN_WORDS or "%b" in day_format.lower()


def month_word(day: str) -> str:
    """In text such as `Monday, May 6, 2024` or `3. März 2024`, what should name the month."""
    found = next(filter(None, (form.fullmatch(day) for form in _WORDY_FORMS)), None)
    return found["month"].lower() if found else ""


def _abbreviated(word: str) -> str:
    return ENGLISH[(month_named(word) or 1) - 1]


def time_format(shape: str) -> str | None:
    """For text in the form of a date, the format of its time of day (maybe ""); else None."""
    time = _TIME_FORM.search(shape)
    day = shape[: time.start()] if time else shape
    has_form = any(form.fullmatch(day) for form in _FORMS)
    if not (has_form or ((word := month_word(day)) and month_named(word))):
        return None
    if time is None:
        return ""
    gap, seconds, fraction, noon_gap, noon, zone_gap, zone = time.groups()
    clock = gap + ("%I:%M" if noon else "%H:%M")
    if seconds:
        clock += ":%S"
    if fraction:
        clock += ".%f"
    if noon:
        clock += f"{noon_gap}%p"
    if zone:
        clock += f"{zone_gap}%z"
    return clock


@lru_cache(maxsize=1 << 16)
def day_formats(day: str) -> tuple[str, ...]:
    """Every format in which this text is a real day."""
    for form, formats in _FORMS.items():
        if match := form.fullmatch(day):
            candidates = (candidate.replace("_", match[1]) for candidate in formats)
            if fitting := tuple(form for form in candidates if Dates((form,)).parse(day)):
                return fitting
    if (word := month_word(day)) and month_named(word):
        in_words = Dates(("%d %b %Y", "%d %b %y"), month_words=(word,))
        return (IN_WORDS,) if in_words.parse(day) else ()
    return ()
