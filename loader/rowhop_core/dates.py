"""The spellings of a date that can mean only one day."""

import re
from datetime import UTC, datetime
from typing import Literal, TypeAlias

Order: TypeAlias = Literal["day first", "month first"]

_MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
]
_YEAR, _NUMBER = r"(?P<year>[0-9]{4})", r"[0-9]{1,2}"
_NAME, _DAY = r"(?P<month>[a-z]{3,9})\.?", rf"(?P<day>{_NUMBER})(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = r"(?:(?:t|,? |(?<=^[0-9]{8}))(?P<time>[0-9]{1,2}:.+|[0-9]{6}(?:[-+z.].*)?))?"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-/.](?P<month>{_NUMBER})[-/.](?P<day>{_NUMBER})",
        rf"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})",
        rf"{_WEEKDAY}{_DAY}[-/ ]{_NAME}[-/, ]+{_YEAR}",
        rf"{_WEEKDAY}{_NAME} {_DAY},? {_YEAR}",
    )
]
_YEAR_LAST = re.compile(rf"(?P<a>{_NUMBER})[-/.](?P<b>{_NUMBER})[-/.]{_YEAR}{_TIME}", re.IGNORECASE)
_AS_JAVA_PRINTS = re.compile(r"^(\w{3} \w{3} [0-9]+) ([0-9:]+) (?:UTC|GMT) ([0-9]{4})$")
_CLOCK = re.compile(r"([0-9]{1,2})(:[0-9:.,]+) ?([ap]m)? ?([-+z][0-9:]*)?", re.IGNORECASE)


class AmbiguousDateError(ValueError):
    """Day and month could be either way round."""


def parse(text: str) -> datetime:
    """In UTC unless the text names an offset. Raises ValueError."""
    text = " ".join(text.split()).removesuffix(" UTC").removesuffix(" GMT")
    text = _AS_JAVA_PRINTS.sub(r"\1 \3 \2", text)
    if found := _YEAR_LAST.fullmatch(text):
        order = order_shown_by(text)
        if order is None and int(found["a"]) != int(found["b"]):
            raise AmbiguousDateError
        text = year_first(text, order or "day first")
    for form in _FORMS:
        if found := form.fullmatch(text):
            day = f"{found['year']}-{_month(found['month']):02}-{found['day']:0>2}"
            value = datetime.fromisoformat(f"{day}T{_time(found['time'] or '00:00')}")
            return value if value.tzinfo else value.replace(tzinfo=UTC)
    raise ValueError(text)


def order_shown_by(text: str) -> Order | None:
    """Of a date such as 25/12/2010."""
    found = _YEAR_LAST.fullmatch(text.strip())
    if not found or max(int(found["a"]), int(found["b"])) <= len(_MONTHS):
        return None
    return "day first" if int(found["a"]) > len(_MONTHS) else "month first"


def year_first(text: str, order: Order) -> str:
    """A date with its year last, written the other way; any other text as it is."""
    found = _YEAR_LAST.fullmatch(text.strip())
    if not found:
        return text
    month, day = found.group("b", "a") if order == "day first" else found.group("a", "b")
    return f"{found['year']}-{month}-{day} {found['time'] or ''}".strip()


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    [number] = (n for n, name in enumerate(_MONTHS, start=1) if name.startswith(text.lower()))
    return number


def _time(text: str) -> str:
    found = _CLOCK.fullmatch(text)
    if not found:
        return text
    hour, half = int(found[1]), (found[3] or "").lower()
    if half:
        if not 1 <= hour <= 12:
            raise ValueError(text)
        hour = hour % 12 + 12 * (half == "pm")
    return f"{hour:02}{found[2]}{(found[4] or '').upper()}"
