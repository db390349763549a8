"""Parses the expression of a \\set or an \\if into a tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from rowhop.suites.script import values
from rowhop.suites.script.values import ScriptError, Value
from rowhop_core.errors import nearest

DEEPEST = 100
"""Parsing, pickling and evaluating all recurse."""

_TOKEN = re.compile(rf"{values.DECIMAL}|:?{values.NAME}|<<|>>|<=|>=|<>|!=|[^ \t\f\v]")
_LEVELS = ("or", "and", "not", "is isnull notnull", "= <> != < <= > >=", "| # & << >> ~", "+ -")
_PRECEDENCE = {
    sign: level for level, signs in enumerate((*_LEVELS, "* / %")) for sign in signs.split()
}
_CONSTANTS = {"null": None, "true": True, "false": False}
_SEEDED = {"hash": 2, "hash_murmur2": 2, "hash_fnv1a": 2, "permute": 3}
"""Their last argument is :default_seed unless it is given."""
_ARGUMENT_COUNTS = {
    "pi": [0],
    **{name: [1] for name in ("abs", "debug", "double", "exp", "int", "ln", "sqrt")},
    **{name: [2] for name in ("mod", "pow", "power", "random")},
    **{f"random_{shape}": [3] for shape in ("exponential", "gaussian", "zipfian")},
    **{name: [count - 1, count] for name, count in _SEEDED.items()},
    **{name: list(range(1, 17)) for name in ("greatest", "least")},
}


@dataclass(frozen=True, slots=True)
class Variable:
    name: str


@dataclass(frozen=True, slots=True)
class Call:
    """Of a function or an operator. A `case` has each condition and result, then its ELSE."""

    function: str
    arguments: tuple["Expression", ...]
    depth: int


Expression: TypeAlias = Value | Variable | Call


def parse(text: str) -> Expression:
    parser = _Parser(text)
    expression = parser.expression()
    parser.expect("")
    return expression


def variables_in(expression: Expression, *, always: bool = True) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is read every time that the expression is evaluated."""
    if isinstance(expression, Variable):
        yield expression.name, always
    elif isinstance(expression, Call):
        lazy = expression.function in ("and", "or", "case")
        for place, argument in enumerate(expression.arguments):
            yield from variables_in(argument, always=always and not (lazy and place))


def _call(function: str, *arguments: Expression) -> Call:
    depth = 1 + max((one.depth for one in arguments if isinstance(one, Call)), default=0)
    _check_depth(depth)
    return Call(function, arguments, depth)


def _check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise ScriptError(f"the expression is over {DEEPEST} levels deep, so it must be split")


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = (match[0] for match in _TOKEN.finditer(text))
        self._next, self._depth = "", 0
        self._take()

    def expression(self, lowest: int = 0) -> Expression:
        """Reads on until an operator has a precedence below `lowest`."""
        self._depth += 1
        _check_depth(self._depth)
        left = self._operand()
        while _PRECEDENCE.get(self._next, -1) >= lowest and self._next not in ("not", "~"):
            sign = self._take()
            level = _PRECEDENCE[sign]
            if level == _PRECEDENCE["is"]:
                left = self._test(sign, left)
                continue
            left = _call(sign, left, self.expression(level + 1))
            if level == _PRECEDENCE["="] == _PRECEDENCE.get(self._next):
                raise ScriptError("comparisons cannot be chained without AND")
        self._depth -= 1
        return left

    def expect(self, wanted: str) -> None:
        if not self._skip(wanted):
            raise self._unexpected(repr(wanted) if wanted else "an operator")

    def _take(self) -> str:
        taken, token = self._next, next(self._tokens, "")
        self._next = token if token.startswith(":") else token.lower()
        return taken

    def _skip(self, wanted: str) -> bool:
        if found := self._next == wanted:
            self._take()
        return found

    def _unexpected(self, wanted: str) -> ScriptError:
        found = repr(self._next[:40]) if self._next else "the end of the line"
        return ScriptError(f"expected {wanted}, but found {found}")

    def _test(self, sign: str, operand: Expression) -> Expression:
        negated, constant = sign == "notnull", None
        if sign == "is":
            negated = self._skip("not")
            if self._next not in _CONSTANTS:
                raise self._unexpected("NULL, TRUE or FALSE")
            constant = _CONSTANTS[self._take()]
        test = _call("is", operand, constant)
        return _call("not", test) if negated else test

    def _operand(self) -> Expression:
        if self._skip("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self._next in ("not", "~"):
            sign = self._take()
            return _call(sign, self.expression(_PRECEDENCE[sign] + 1))
        if self._next in ("+", "-"):
            sign = self._take()
            if sign == "-" and self._skip(str(-values.LOWEST)):
                return values.LOWEST
            operand = self.expression(_PRECEDENCE["*"] + 1)
            return operand if sign == "+" else _call("-", 0, operand)
        if self._next in _CONSTANTS:
            return _CONSTANTS[self._take()]
        if self._skip("case"):
            return self._case()
        if re.match(r"\.?[0-9]", self._next):
            return values.from_text(self._take())
        if re.match(":.", self._next):
            return Variable(self._take()[1:])
        if re.match(values.NAME, self._next):
            return self._function(self._take())
        raise self._unexpected("a value")

    def _case(self) -> Call:
        parts = list[Expression]()
        while not parts or self._next == "when":
            self.expect("when")
            parts.append(self.expression())
            self.expect("then")
            parts.append(self.expression())
        parts.append(self.expression() if self._skip("else") else None)
        self.expect("end")
        return _call("case", *parts)

    def _function(self, name: str) -> Call:
        if name not in _ARGUMENT_COUNTS:
            meant = nearest(name[:40], _ARGUMENT_COUNTS) if self._next == "(" else None
            hint = f"did you mean {meant}?" if meant else "a variable needs a colon before it"
            raise ScriptError(f"there is no function {name[:40]!r} ({hint})")
        self.expect("(")
        arguments = [] if self._next == ")" else [self.expression()]
        while self._skip(","):
            arguments.append(self.expression())
        self.expect(")")
        if len(arguments) not in (counts := _ARGUMENT_COUNTS[name]):
            wanted = " to ".join(map(str, sorted({counts[0], counts[-1]})))
            raise ScriptError(f"{name} takes {wanted} argument(s), not {len(arguments)}")
        if len(arguments) < _SEEDED.get(name, 0):
            arguments.append(Variable("default_seed"))
        return _call(name, *arguments)
