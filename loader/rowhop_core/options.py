"""Declares an option once, as a field of a frozen dataclass.

    clients: Annotated[int, Option("Calls in flight at most.", short="c", low=1)] = 4

The flag and its help, the key in presets, matrices and the Python API, the check of a value and
the entry in a run's record all follow from that. A field with `repr=False` may hold a password,
and is never recorded. A field whose type is a dataclass contributes that class's options.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias, get_args, get_origin

if TYPE_CHECKING:
    from pydantic import JsonValue


@dataclass(frozen=True)
class Option:
    help: str
    key: str | None = None
    """Its long name, if that is not the field's name with hyphens."""
    short: str | None = None
    low: float | None = None
    """The least value. Without it, a float must be above zero."""
    high: float | None = None
    metavar: str | None = None
    default_text: str | None = None
    """How the help describes a default that is worked out, not fixed."""
    choices: Callable[[], Sequence[str]] | None = None
    """Gives the allowed words, where a Literal cannot."""
    check: Callable[[str], object] | None = None
    """Raises InputError for text that cannot be used."""
    comma_separated: bool = False
    """Whether a preset may give the text as a list."""
    alternative: str | None = None
    """Options with the same word here exclude each other."""
    limits_run: bool = False
    """Whether a run that has this, and no --duration, goes on until this limit is reached."""
    compared: bool = True
    """Whether it shapes the measurement, so that runs which differ in it are no repeats."""
    form: Literal["flag", "argument", "key only"] = "flag"
    """How the command line takes it. With "key only", only matrices and the Python API do."""
    path_unless: Sequence[str] = ()
    """Text that is none of these names is a path, which starts at the folder of a preset."""
    follows_load: bool = False
    """Whether the load and the runs both have it, so that a matrix need give it to only one."""


Seed: TypeAlias = Annotated[
    int, Option("The same seed gives the same data.", low=-(2**63), high=2**63 - 1)
]
Jobs: TypeAlias = Annotated[
    int | None,
    Option(
        "How many connections or processes work side by side.",
        short="j",
        low=1,
        high=64,
        default_text="one more than the cores, at most 8",
    ),
]


@dataclass(frozen=True)
class Declared:
    """An option, with what its field says."""

    name: str
    type: object
    default: object
    """`dataclasses.MISSING` if the option is required."""
    secret: bool
    option: Option

    @property
    def key(self) -> str:
        return self.option.key or self.name.replace("_", "-")

    @property
    def required(self) -> bool:
        return self.default is MISSING


def declared(kind: type, *names: str) -> list[Declared]:
    """The options of a dataclass, or only those of the named fields."""
    by_name = {one.name: one for one in _declared(kind)}
    return [by_name[name] for name in names or by_name]


def _declared(kind: type) -> Iterator[Declared]:
    for field in fields(kind):
        if get_origin(field.type) is Annotated:
            value_type, *notes = get_args(field.type)
            default = field.default if field.default_factory is MISSING else field.default_factory()
            for option in (note for note in notes if isinstance(note, Option)):
                yield Declared(field.name, value_type, default, not field.repr, option)
        elif isinstance(field.type, type) and is_dataclass(field.type):
            yield from _declared(field.type)


def as_recorded(options: object) -> "dict[str, JsonValue]":
    """A dataclass's own fields as JSON values, without those that may hold a password."""
    assert is_dataclass(options)
    values = {field.name: getattr(options, field.name) for field in fields(options) if field.repr}
    plain = {name: value for name, value in values.items() if not is_dataclass(value)}
    return dict(json.loads(json.dumps(plain, default=str)))


def changed_options(options: object) -> "dict[str, JsonValue]":
    """Of its declared options that shape the measurement, those that are not at their defaults."""
    assert is_dataclass(options)
    recorded, changed = as_recorded(options), {}
    for one in declared(type(options)):
        is_compared = one.option.compared and one.name in recorded
        if is_compared and getattr(options, one.name) != one.default:
            changed[one.name] = recorded[one.name]
    for field in fields(options):
        if field.repr and is_dataclass(nested := getattr(options, field.name)):
            changed |= changed_options(nested)
    return changed
