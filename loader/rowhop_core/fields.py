"""Parses single values of the data files. Each parser raises ValueError with the cause."""

import re
from datetime import UTC, date, datetime, time, timedelta

from rowhop_core import dates

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_INTEGER = re.compile(r"\s*[-+]?[0-9]{1,20}\s*")
_COMPACT_DATE = re.compile(r"\s*(19|20)[0-9]{2}[01][0-9][0-3][0-9]([0-9]{6}([0-9]{3})?)?\s*")


def shown(text: str) -> str:
    """A value as an error message quotes it."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


def bigint(text: str) -> int:
    if not _INTEGER.fullmatch(text):
        # Data frames write the ids of a column with gaps so. A float holds 15 digits exactly.
        if whole := re.fullmatch(r"\s*(-?[0-9]{1,15})\.0\s*", text):
            return int(whole[1])
        if power := re.fullmatch(r"([0-9](?:[.,][0-9]+)?)E\+?([0-9]{1,3})", text, re.IGNORECASE):
            digits = re.sub("[.,]", "", power[1])
            if len(digits) == int(power[2]) + 1 <= 15:
                return int(digits)
            raise ValueError(f"{shown(text)} has lost digits, as when a spreadsheet saves an id")
        raise ValueError(f"{shown(text)} is not a whole number" if text else "the value is missing")
    value = int(text)
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{shown(text)} does not fit 64 bits")
    return value


def integer(text: str) -> int:
    value = bigint(text)
    if not -(2**31) <= value < 2**31:
        raise ValueError(f"{shown(text)} does not fit 32 bits")
    return value


def string(text: str) -> str:
    if "\0" in text:
        raise ValueError("the text holds a NUL character, which PostgreSQL cannot store")
    return text


def is_whole(text: str) -> bool:
    return _INTEGER.fullmatch(text) is not None


def is_epoch(text: str) -> bool:
    return is_whole(text) and not _COMPACT_DATE.fullmatch(text)


def instant(text: str) -> datetime:
    """Milliseconds since 1970, or any spelling of a date that leaves no doubt."""
    return _as_written(text).astimezone(UTC)


def _as_written(text: str) -> datetime:
    try:
        number = text.removesuffix(".0")
        value = from_epoch_ms(int(number)) if is_epoch(number) else dates.parse(text)
        value.astimezone(UTC)  # Overflows at the very ends of the calendar.
        return value
    except dates.AmbiguousDateError:
        raise dates.AmbiguousDateError(
            f"{shown(text)} is not a date that says which is the day and which the month; write "
            "the year first"
        ) from None
    except (ValueError, OverflowError):
        pass
    raise ValueError(
        f"{shown(text)} is not a date such as 2010-02-14T15:32:10.447+0000 or 1266161530447"
    )


def day(text: str) -> date:
    """The date of a midnight in any zone, or else in UTC: older streams give birthdays a time."""
    if is_epoch(text) and abs(int(text)) < 10**10 and int(text) % 86_400_000:
        raise ValueError(f"{shown(text)} looks like days or seconds; give milliseconds since 1970")
    value = _as_written(text)
    return (value if value.time() == time.min else value.astimezone(UTC)).date()


def from_epoch_ms(milliseconds: int) -> datetime:
    return EPOCH + _MILLISECOND * milliseconds


def epoch_ms(value: date) -> int:
    """For a plain date, its midnight in UTC."""
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day, tzinfo=UTC)
    return (value - EPOCH) // _MILLISECOND
