"""The values of a script's variables, and pgbench's rules for converting and combining them."""

import math
import re
import sys
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

Value: TypeAlias = int | float | bool | None
Variables: TypeAlias = dict[str, Value | bytes]
"""What comes from -D, \\gset or \\aset stays text until an expression reads it."""

LOWEST, HIGHEST = -(2**63), 2**63 - 1
MASK = 2**64 - 1
NAME = r"[A-Za-z_\x80-\U0010ffff][A-Za-z_0-9\x80-\U0010ffff]*"
DECIMAL = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

_INTEGER = re.compile(r"\s*([-+]?)0*([0-9]{1,19})")
_DOUBLE = re.compile(rf"(?i)\s*[-+]?(?:{DECIMAL}|inf|infinity|nan)")
_WORDS: dict[str, Value] = {
    "null": None,
    **dict.fromkeys(["t", "tr", "tru", "true", "y", "ye", "yes", "on"], True),
    **dict.fromkeys(["f", "fa", "fal", "fals", "false", "n", "no", "of", "off"], False),
}


class ScriptError(Exception):
    """A mistake in a script. Whoever catches it adds the file and the line."""


def from_text(text: str) -> Value:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"\s*[-+]?[0-9]+", text):
        short = _INTEGER.fullmatch(text)
        if not short or not LOWEST <= (whole := int(short[1] + short[2])) <= HIGHEST:
            raise ScriptError(f"{text[:40]} is out of range for a 64-bit integer")
        return whole
    if not _DOUBLE.fullmatch(text):
        raise ScriptError(f"{text[:40]!r} is not a number, a boolean or NULL")
    number, has_digits = float(text), re.match("[^eE]*[1-9]", text)
    if has_digits and not sys.float_info.min <= abs(number) < math.inf:
        raise ScriptError(f"{text[:40]} is out of range for a double")
    return number


def as_text(value: Value | bytes) -> bytes:
    if type(value) is int:
        return b"%d" % value
    if isinstance(value, bytes):
        return value
    if isinstance(value, float):
        return (b"%.15g" % value).replace(b"inf", b"Infinity").replace(b"nan", b"NaN")
    return b"NULL" if value is None else b"true" if value else b"false"


def type_name(value: Value) -> str:
    return {int: "int", float: "double", bool: "boolean"}.get(type(value), "null")


def as_integer(value: Value) -> int:
    if type(value) is int:
        return value
    if not LOWEST <= (number := as_double(value)) <= HIGHEST:
        raise ScriptError(f"{number} is out of range for a 64-bit integer")
    return round(number)


def as_double(value: Value) -> float:
    if value is None or isinstance(value, bool):
        raise ScriptError(f"expected a number, but got the {type_name(value)} {value}".lower())
    return float(value)


def as_boolean(value: Value) -> bool:
    if not isinstance(value, bool):
        raise ScriptError(f"expected a boolean, but got the number {value}")
    return value


def wrapped(number: int) -> int:
    """Its lowest 64 bits, as a signed integer."""
    return ((number - LOWEST) & MASK) + LOWEST


def arithmetic(
    on_integers: Callable[[int, int], int], on_doubles: Callable[[float, float], float | bool]
) -> Callable[[Value, Value], Value]:
    """An operator that works on doubles if either operand is one."""

    def operate(left: Value, right: Value) -> Value:
        if type(left) is not int or type(right) is not int:
            return on_doubles(as_double(left), as_double(right))
        if not LOWEST <= (result := on_integers(left, right)) <= HIGHEST:
            raise ScriptError(f"the result {result} is out of range for a 64-bit integer")
        return result

    return operate


def quotient(left: int, right: int) -> int:
    """Rounded towards zero."""
    if not right:
        raise ScriptError("division by zero")
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def remainder(left: int, right: int) -> int:
    return left - right * quotient(left, right)


def never_raising(function: Callable[..., float], in_numpy: np.ufunc) -> Callable[..., float]:
    """Where Python raises an error, C and numpy give an infinity or NaN."""

    def call(*arguments: Value) -> float:
        numbers = list(map(as_double, arguments))
        try:
            return function(*numbers)
        except (ArithmeticError, ValueError):
            with np.errstate(all="ignore"):
                return float(in_numpy(*numbers))

    return call


def extreme(beats: Callable[[float, float], bool]) -> Callable[..., Value]:
    def choose(*arguments: Value) -> Value:
        convert = as_double if float in map(type, arguments) else as_integer
        best, *others = map(convert, arguments)
        for other in others:
            best = best if beats(best, other) else other
        return best

    return choose


def absolute(value: Value) -> Value:
    if type(value) is int:
        return wrapped(abs(value))
    number = as_double(value)
    return -number if number < 0 else number
