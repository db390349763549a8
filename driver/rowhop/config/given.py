"""Checks the values that flags, presets, matrices and the Python API give to declared options."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from numbers import Real
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import click

from rowhop.config import presets
from rowhop.config.models import SMALLEST
from rowhop_core.errors import InputError
from rowhop_core.options import Declared, declared

T = TypeVar("T")

PATH = click.Path(path_type=Path, readable=False)


class Number(click.FloatRange):
    """Unlike `click.FloatRange`, it is finite, and not absurdly small where zero is refused."""

    name = "number"

    def __init__(self, low: float | None = None, high: float | None = None) -> None:
        super().__init__(low or 0, high, min_open=low is None)

    def convert(
        self, value: float, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = float(super().convert(value, param, ctx))
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        if self.min_open and number < SMALLEST:
            self.fail(f"{value} is too small; the least is {SMALLEST:f}.", param, ctx)
        return number


def is_repeatable(one: Declared) -> bool:
    return get_origin(one.type) is Sequence


def value_type(one: Declared) -> "click.ParamType[Any]":
    """What turns one value's text into the value, or refuses it."""
    kind, option = one.type, one.option
    if get_origin(kind) in (Union, UnionType, Sequence):
        parts = [part for part in get_args(kind) if part is not NoneType]
        kind = parts[0] if len(parts) == 1 else None
    if get_origin(kind) is Literal or option.choices:
        return click.Choice(option.choices() if option.choices else get_args(kind))
    if kind is datetime:
        return click.DateTime()
    if kind is float:
        return Number(option.low, option.high)
    if kind is int and (option.low, option.high) != (None, None):
        low, high = (None if end is None else int(end) for end in (option.low, option.high))
        return click.IntRange(low, high)
    if kind not in (str, int, bool, Path):
        raise TypeError(
            f"the option {one.key} has the type {one.type}. Use str, int, float, bool, Path, "
            "datetime or a Literal; or, with one of those, `X | None` or `Sequence[X]`"
        )
    return PATH if kind is Path else click.types.convert_type(kind)


@dataclass(frozen=True)
class Given:
    """The options that a user set, by field name. All others have their defaults."""

    options: Mapping[str, Declared]
    values: Mapping[str, object]

    @staticmethod
    def nothing_of(*parts: type | Iterable[Declared]) -> "Given":
        """For the options of these dataclasses, or for these options."""
        lists = (declared(part) if isinstance(part, type) else part for part in parts)
        return Given({one.name: one for options in lists for one in options}, {})

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def overruled_by(self, values: Mapping[str, object]) -> "Given":
        """A value also replaces any earlier value of its alternatives."""
        chosen: dict[str, Declared] = {}
        for name, value in values.items():
            if not (one := self.options.get(name)) or not value:
                continue
            if one.option.check:
                for text in value if isinstance(value, list | tuple) else [value]:
                    one.option.check(str(text))
            if (group := one.option.alternative) and chosen.setdefault(group, one) is not one:
                flags = f"--{chosen[group].key} and --{one.key}"
                raise InputError(f"{flags} exclude each other. Give one of them.")
        dropped = [name for name, one in self.options.items() if one.option.alternative in chosen]
        kept = {name: value for name, value in self.values.items() if name not in dropped}
        return Given(self.options, kept | dict(values))

    def with_defaults(self, values: Mapping[str, object]) -> "Given":
        return Given(self.options, values).overruled_by(self.values)

    def with_keys(self, table: Mapping[str, object], origin: str, folder: Path) -> "Given":
        """Adds values by their long names. A relative path starts at `folder`."""
        return self.overruled_by(self.parse(table, origin, folder))

    def parse_preset(self, name: str) -> dict[str, object]:
        path = presets.locate(name)
        return self.parse(presets.load_toml(path), str(path), path.parent)

    def parse(self, table: Mapping[str, object], origin: str, folder: Path) -> dict[str, object]:
        by_key = {one.key: one for one in self.options.values()}
        values = {}
        for key, value in presets.by_option(table, by_key, origin).items():
            try:
                values[by_key[key].name] = parse_value(by_key[key], value, folder)
            except (click.BadParameter, InputError) as error:
                raise InputError(f"{origin}, key {key!r}: {error}") from None
        return values

    def build(self, kind: type[T]) -> T:
        """An instance of a dataclass, with the values that it has fields for."""
        assert is_dataclass(kind)
        if lacking := [o.key for o in declared(kind) if o.required and o.name not in self]:
            raise InputError(f"The option {lacking[0]!r} is missing. Give it.")
        values: dict[str, object] = {}
        for field in fields(kind):
            if isinstance(field.type, type) and is_dataclass(field.type):
                values[field.name] = self.build(field.type)
            elif field.name in self:
                values[field.name] = self.values[field.name]
        return kind(**values)


def parse_value(one: Declared, value: object, folder: Path = Path()) -> object:
    """Raises click.BadParameter or InputError."""
    items = value if isinstance(value, list | tuple) else [value]
    if one.option.comma_separated:
        items = [",".join(map(str, items))]
    elif not is_repeatable(one):
        items = [value]
    kind, parsed = value_type(one), []
    for item in items:
        if not isinstance(item, str | Real | PathLike):
            if is_repeatable(one):
                form = one.option.metavar or "VALUE"
                raise click.BadParameter(f'expected a value or a list of them, as in ["{form}"].')
            raise click.BadParameter("expected a string, a number, true or false.")
        # As text, so that 2.5 is no whole number and true is no number at all.
        converted = kind.convert(str(item), None, None)
        if one.option.check:
            one.option.check(converted)
        if one.option.path_unless and converted not in one.option.path_unless:
            converted = str(folder / converted) if folder != Path() else converted
        parsed.append(folder / converted if kind is PATH else converted)
    return tuple(parsed) if is_repeatable(one) else parsed[0]
