"""Times of day, with or without AM and PM, and durations that may pass 24 hours."""

import re
from dataclasses import dataclass
from datetime import timedelta

from mcp_host.tabular.sql import sql_text

_MINUTES = r":[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6})?)?"
CLOCK_TIME = rf"(?:[01]?[0-9]|2[0-3]){_MINUTES}"
TIME_OF_DAY = rf"(?:(?:0?[1-9]|1[0-2])(?:{_MINUTES})? ?[AaPp][Mm]|{CLOCK_TIME})"
DURATION = rf"-?[0-9]{{1,7}}{_MINUTES}"

_FORMATS = [
    *(f"%H{rest}" for rest in (":%M", ":%M:%S", ":%M:%S.%f")),
    *(f"%I{rest}%p" for rest in ("", ":%M", ":%M:%S", ":%M:%S.%f")),
]


@dataclass(frozen=True)
class Times:
    """How one column writes its times. A time of day is read as the time since midnight."""

    duration: bool = False

    @property
    def sql_type(self) -> str:
        return "INTERVAL" if self.duration else "TIME"

    def parse(self, cell: str) -> timedelta | None:
        text = cell.strip(" ").upper()
        if not re.fullmatch(self._pattern, text):
            return None
        hours, minutes, seconds = [*text.strip("-APM ").split(":"), "0", "0"][:3]
        hour = int(hours)
        if text.endswith("M"):
            hour = hour % 12 + (12 if text.endswith("PM") else 0)
        length = timedelta(hours=hour, minutes=int(minutes), seconds=float(seconds))
        return -length if text.startswith("-") else length

    def sql(self, text: str) -> str:
        """`parse` as a DuckDB expression over the VARCHAR expression `text`."""
        bare = f"upper(replace({text}, ' ', ''))"
        if self.duration:
            value = f"TRY_CAST({bare} AS INTERVAL)"
        else:
            value = f"CAST(try_strptime({bare}, [{', '.join(map(sql_text, _FORMATS))}]) AS TIME)"
        pattern = sql_text(f" *{self._pattern} *")
        return f"CASE WHEN regexp_full_match({text}, {pattern}) THEN {value} END"

    def format(self, length: timedelta) -> str:
        return format_duration(length)

    @property
    def _pattern(self) -> str:
        return DURATION if self.duration else TIME_OF_DAY


def format_duration(length: timedelta) -> str:
    """Hours, minutes and seconds, as in 31:15:00."""
    sign = "-" if length < timedelta() else ""
    minutes, rest = divmod(abs(length), timedelta(minutes=1))
    text = f"{sign}{minutes // 60:02}:{minutes % 60:02}:{rest.seconds:02}"
    return f"{text}.{rest.microseconds:06}".rstrip("0") if rest.microseconds else text
