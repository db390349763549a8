"""Turns an expression into a function of the variables, once, before the run."""

import math
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import numpy as np

from rowhop.suites.script import draws, scrambling, values
from rowhop.suites.script.expressions import Call, Expression, Variable
from rowhop.suites.script.values import (
    ScriptError,
    Value,
    Variables,
    arithmetic,
    as_boolean,
    as_double,
    as_integer,
    never_raising,
)

Evaluate: TypeAlias = Callable[[Variables], Value]


def _on_integers(function: Callable[..., int]) -> Callable[..., Value]:
    return lambda *arguments: function(*map(as_integer, arguments))


_ALIASES = {"!=": "<>", "mod": "%", "power": "pow", "hash": "hash_murmur2"}
_SAME_FOR_DOUBLES = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{sign: arithmetic(operate, operate) for sign, operate in _SAME_FOR_DOUBLES.items()},
    "/": arithmetic(values.quotient, never_raising(operator.truediv, np.divide)),
    "%": _on_integers(values.remainder),
    "|": _on_integers(operator.or_),
    "#": _on_integers(operator.xor),
    "&": _on_integers(operator.and_),
    "~": _on_integers(operator.invert),
    "<<": _on_integers(lambda number, by: values.wrapped(number << by % 64)),
    ">>": _on_integers(lambda number, by: number >> by % 64),
    "not": lambda value: not as_boolean(value),
    "abs": values.absolute,
    "double": as_double,
    "int": as_integer,
    "exp": never_raising(math.exp, np.exp),
    "ln": never_raising(math.log, np.log),
    "pow": never_raising(math.pow, np.power),
    "sqrt": never_raising(math.sqrt, np.sqrt),
    "pi": lambda: math.pi,
    "greatest": values.extreme(operator.gt),
    "least": values.extreme(operator.lt),
    "hash_fnv1a": _on_integers(scrambling.fnv1a),
    "hash_murmur2": _on_integers(scrambling.murmur2),
    "permute": _on_integers(scrambling.permute),
}
"""Each depends on its arguments alone, and gives NULL if one of them is NULL."""
_DISTRIBUTIONS: dict[str, Callable[..., int]] = {
    "random": draws.uniform,
    "random_exponential": draws.exponential,
    "random_gaussian": draws.gaussian,
    "random_zipfian": draws.zipfian,
}


def compiled(expression: Expression, fixed: Variables, place: str) -> Evaluate:
    """`fixed` has the variables that no script changes. `debug` prints the `place`."""
    return _function_of(_simplified(expression, fixed), place)


def _simplified(expression: Expression, fixed: Variables) -> Expression:
    """Works out what is constant. An error must wait, since its branch may never be taken."""
    with suppress(ScriptError):
        if isinstance(expression, Variable):
            return _read(expression.name, fixed)
        if isinstance(expression, Call):
            arguments = tuple(_simplified(one, fixed) for one in expression.arguments)
            name = _ALIASES.get(expression.function, expression.function)
            expression = Call(name, arguments, expression.depth)
            if name in _FUNCTIONS and not any(isinstance(a, Variable | Call) for a in arguments):
                return _function_of(expression, "")({})
    return expression


def _function_of(expression: Expression, place: str) -> Evaluate:
    if isinstance(expression, Variable):
        return partial(_read, expression.name)
    if not isinstance(expression, Call):
        return lambda _: expression
    name, parts = expression.function, [_function_of(one, place) for one in expression.arguments]
    match name, expression.arguments:
        case "random", (int(low), int(high)) if type(low) is type(high) is int:
            with suppress(ScriptError):  # Most scripts spend their time on this case.
                size = draws.size_of(low, high)
                return lambda variables: low + draws.uniform(variables, size)
        case "is", (_, constant):
            return lambda variables: parts[0](variables) is constant
        case "and" | "or", _:
            return partial(_either, name == "or", parts[0], parts[1])
        case "case", _:
            return partial(_case, list(zip(parts[::2], parts[1::2], strict=False)), parts[-1])
        case "debug", _:
            return partial(_debug, place, parts[0])
    if name in _DISTRIBUTIONS:
        return partial(_draw, _DISTRIBUTIONS[name], parts)
    return partial(_apply, _FUNCTIONS[name], parts)


def _read(name: str, variables: Mapping[str, Value | bytes]) -> Value:
    try:
        value = variables[name]
        return values.from_text(value.decode()) if isinstance(value, bytes) else value
    except KeyError:
        raise ScriptError(f"the variable {name} is not set") from None
    except ScriptError as error:
        raise ScriptError(f"in the variable {name}, {error}") from None


def _apply(
    function: Callable[..., Value], parts: Sequence[Evaluate], variables: Variables
) -> Value:
    arguments = [part(variables) for part in parts]
    return None if None in arguments else function(*arguments)


def _draw(shape: Callable[..., int], parts: Sequence[Evaluate], variables: Variables) -> Value:
    arguments = [part(variables) for part in parts]
    if None in arguments:
        return None
    low, high = map(as_integer, arguments[:2])
    return low + shape(variables, draws.size_of(low, high), *map(as_double, arguments[2:]))


def _either(deciding: bool, left: Evaluate, right: Evaluate, variables: Variables) -> Value:
    """Unlike in SQL, a NULL on the left decides too."""
    value = left(variables)
    if value is not None and as_boolean(value) != deciding:
        value = right(variables)
    return None if value is None else as_boolean(value)


def _case(
    branches: Sequence[tuple[Evaluate, Evaluate]], otherwise: Evaluate, variables: Variables
) -> Value:
    for condition, result in branches:
        if condition(variables):
            return result(variables)
    return otherwise(variables)


def _debug(place: str, part: Evaluate, variables: Variables) -> Value:
    value = part(variables)
    shown = "" if value is None else f" {values.as_text(value).decode()}"
    sys.stderr.write(f"debug({place}): {values.type_name(value)}{shown}\n")
    return value
