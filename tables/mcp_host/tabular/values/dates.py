"""Dates and times as people write them: one order of day, month and year for a whole column."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from mcp_host.tabular.sql import sql_text

ISO_DAY = "%Y-%m-%d"

# The form of a day, and the formats that it could be in. The likelier one comes first.
_DAYS = {
    r"\d{4}([-/.])\d\d?\1\d\d?": ("%Y_%m_%d",),
    r"\d\d?([-/.])\d\d?\1\d{4}": ("%d_%m_%Y", "%m_%d_%Y"),
    r"\d\d?(/)\d\d?/\d\d": ("%d_%m_%y", "%m_%d_%y"),
    r"\d\d(-)\d\d-\d\d": ("%d_%m_%y", "%m_%d_%y"),
    r"\d\d(\.)\d\d\.\d\d": ("%d_%m_%y",),
    r"\d\d?([- /])[A-Za-z]{3,9}\1\d{4}": ("%d_%b_%Y", "%d_%B_%Y"),
    r"\d\d?([- /])[A-Za-z]{3}\1\d\d": ("%d_%b_%y",),
    r"[A-Za-z]{3,9}( )\d\d?, \d{4}": ("%b_%d, %Y", "%B_%d, %Y"),
    r"[A-Za-z]{3,9}( )\d\d? \d{4}": ("%b_%d_%Y", "%B_%d_%Y"),
}
_FORMS = {re.compile(form, re.ASCII): formats for form, formats in _DAYS.items()}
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
        for form in self.formats:
            try:
                # PostgreSQL writes a zone as +02, which strptime knows only as +0200.
                text = re.sub(r"(:\d\d[.\d]* ?[-+]\d\d)$", r"\g<1>00", cell.strip())
                moment = datetime.strptime(text, form)
                return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
            except (ValueError, OverflowError, re.error):
                continue
        return None

    def sql(self, text: str) -> str:
        """`parse` as a DuckDB expression. Where cells name a zone, set TimeZone to UTC."""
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
        return f"CASE WHEN regexp_matches({text}, '{digits}') THEN {moment} END"


def time_format(shape: str) -> str | None:
    """For text in the form of a date, the format of its time of day (maybe ""); else None."""
    time = _TIME_FORM.search(shape)
    day = shape[: time.start()] if time else shape
    if not any(form.fullmatch(day) for form in _FORMS):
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
            return tuple(candidate for candidate in candidates if Dates((candidate,)).parse(day))
    return ()
