"""Reads the spellings of a date that can mean only one day.

dateutil would fill in missing parts and guess zones and orders, so it reads only a day with a named
month, or an hour with am or pm. The day that it gives is checked against the text.
"""

import re
from datetime import UTC, date, datetime, time
from functools import cache, lru_cache
from typing import Literal, TypeAlias

from dateutil import parser

Order: TypeAlias = Literal["day first", "month first"]

_AS_DATAGEN_WRITES = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d\.\d{3}\+\d{4})?")
_AS_JAVA_PRINTS = re.compile(r"^(\w{3} \w{3} [0-9]+) ([0-9:]+) (?:UTC|GMT) ([0-9]{4})$")
_DIGITS_ALONE = re.compile(r"^([0-9]{14})([0-9]{3})$")  # As converted for Neo4j.
_TIME = r"(?:(?:t|,? |(?<=^[0-9]{8}))(?P<time>[0-9]{1,2}:.+|[0-9]{6}(?:[-+z.].*)?))?"
_DAY_AND_TIME = re.compile(r"(.{1,60}?)" + _TIME, re.IGNORECASE)
_YEAR_FIRST = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})|[0-9]{4})")
_YEAR_LAST = re.compile(r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})" + _TIME, re.IGNORECASE)
_CLOCK = re.compile(r"([0-9]{1,2})(:[0-9:.,]+) ?([ap]m)? ?([-+z][0-9:]*)?", re.IGNORECASE)


class AmbiguousDateError(ValueError):
    """Day and month could be either way round."""


class _Names(parser.parserinfo):
    """Also knows longer abbreviations, such as Thurs and Febr."""

    def month(self, name: str) -> int | None:
        number = super().month(name[:3])
        is_start = number and self.MONTHS[number - 1][-1].lower().startswith(name.lower())
        return number if is_start else None

    def weekday(self, name: str) -> int | None:
        return super().weekday(name[:3])


_NAMES = _Names()


def parse(text: str) -> datetime:
    """The time is in UTC unless the text names an offset. Raises ValueError."""
    value = datetime.fromisoformat(text) if _AS_DATAGEN_WRITES.fullmatch(text) else _other(text)
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def order_shown_by(text: str) -> Order | None:
    """The only order in which a date such as 25/12/2010 can be read, if there is just one."""
    match = _YEAR_LAST.fullmatch(text.strip())
    if not match or max(int(match[1]), int(match[2])) <= 12:
        return None
    return "day first" if int(match[1]) > 12 else "month first"


def year_first(text: str, order: Order) -> str:
    """Rewrites a date that has its year last. Any other text stays as it is."""
    match = _YEAR_LAST.fullmatch(text.strip())
    if not match:
        return text
    month, day = match.group(2, 1) if order == "day first" else match.group(1, 2)
    return f"{match[3]}-{month}-{day} {match['time'] or ''}".strip()


def _other(text: str) -> datetime:
    text = " ".join(text.split()).removesuffix(" UTC").removesuffix(" GMT")
    text = _AS_JAVA_PRINTS.sub(r"\1 \3 \2", _DIGITS_ALONE.sub(r"\1.\2", text))
    if match := _YEAR_LAST.fullmatch(text):
        order = order_shown_by(text)
        if order is None and int(match[1]) != int(match[2]):
            raise AmbiguousDateError
        text = year_first(text, order or "day first")
    if not (parts := _DAY_AND_TIME.fullmatch(text)):
        raise ValueError(text)
    return datetime.combine(_day(parts[1]), _time(parts["time"] or "00:00"))


@lru_cache(maxsize=4096)  # dateutil is slow, and a table's rows fall on few days.
def _day(text: str) -> date:
    if match := _YEAR_FIRST.fullmatch(text):  # dateutil would read 2010-13-01 as 13 January.
        return date(*map(int, match.groups())) if match[2] else date.fromisoformat(text)
    day, year = re.findall("[0-9]+", text)
    # dateutil would take the year 0050 for 2050, so it gets a leap year in its place.
    words = re.split("[-/., ]+", text.replace(year, "2000"))
    value = parser.parse(" ".join(words), _NAMES, default=datetime.min, ignoretz=True)  # noqa: DTZ901
    months = [month for month in map(_NAMES.month, words) if month]
    if len(year) != 4 or len(months) != 1 or value != datetime(2000, months[0], int(day)):  # noqa: DTZ001
        raise ValueError(text)
    return date(int(year), value.month, value.day)


def _time(text: str) -> time:
    if match := _CLOCK.fullmatch(text):
        hour, minutes, half, offset = match.groups("")
        text = f"{_hour(int(hour), half):02}{minutes}{offset.upper()}"
    return time.fromisoformat(text)


@cache
def _hour(hour: int, half: str) -> int:
    if half and not 1 <= hour <= 12:  # dateutil would take 15 am.
        raise ValueError(hour)
    return parser.parse(f"{hour} {half}").hour if half else hour
