"""The types of the operations' arguments, and how Datagen's files spell each."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rowhop_core import fields


@dataclass(frozen=True, eq=False)
class Kind:
    sql_type: str
    parse: Callable[[str], Any]


def _list_of(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    return lambda text: [parse(item) for item in text.split(";")] if text else []


def _pair(text: str) -> list[int]:
    organisation, comma, year = text.partition(",")
    if not comma:
        raise ValueError(f"{fields.shown(text)} is not an organisation id, a comma and a year")
    return [fields.bigint(organisation), fields.integer(year)]


def _month(text: str) -> int:
    month = fields.integer(text)
    if not 1 <= month <= 12:
        raise ValueError(f"{month} is not a month from 1 to 12")
    return month


def _time(text: str) -> datetime:
    if len(text) <= 10 and fields.is_epoch(text) and int(text) >= 10**8:
        raise ValueError(f"{fields.shown(text)} looks like seconds; give milliseconds since 1970")
    return fields.instant(text)


ID = Kind("int8", fields.bigint)
INTEGER = Kind("int4", fields.integer)
MONTH = Kind("int4", _month)
TEXT = Kind("text", fields.string)
TIME = Kind("timestamptz", _time)
DATE = Kind("date", fields.day)
IDS = Kind("int8[]", _list_of(fields.bigint))
TEXTS = Kind("text[]", _list_of(fields.string))
PAIRS = Kind("int8[]", _list_of(_pair))
