"""Makes a command from declared options and one function."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, TypeVar

import click
from click.core import ParameterSource

from rowhop.config.given import Given, is_repeatable, value_type
from rowhop.results.stored import Stored
from rowhop.server import choice
from rowhop.terminal.console import Reporter
from rowhop_core.options import Declared, Option

T = TypeVar("T")

EXIT_STATUS = {"complete": 0, "failed": 1, "interrupted": 130}


@dataclass(frozen=True)
class _Output:
    as_json: Annotated[bool, Option("Print one JSON document, not text.", key="json")] = False


@dataclass(frozen=True)
class Invocation:
    """What a command's function gets."""

    given: Given
    progress: Reporter

    @property
    def as_json(self) -> bool:
        return self.options(_Output).as_json

    def options(self, kind: type[T]) -> T:
        return self.given.build(kind)

    def server(self) -> choice.Server:
        """The one that --dsn names, or else the private one, which is started if need be."""
        return choice.reach(self.options(choice.ServerOptions), self.progress)

    def show(self, document: Stored | Mapping[str, object], text: str) -> None:
        if self.as_json:
            plain = document.as_json() if isinstance(document, Stored) else document
            text = json.dumps(plain, indent=2)
        click.echo(text)


def command(
    *parts: type | Iterable[Declared],
    name: str | None = None,
    description: str | None = None,
    takes_preset: bool = True,
    shows_steps: bool = False,
) -> Callable[[Callable[[Invocation], int | None]], click.Command]:
    """The command takes the options of these dataclasses, or these options, and --json.

    Its function returns the exit status. The function's name and docstring are the command's.
    """
    every = Given.nothing_of(*parts, _Output).options.values()
    nothing = Given.nothing_of(one for one in every if one.option.form != "key only")

    def read_preset(context: click.Context, _: click.Parameter, preset: str | None) -> None:
        if preset is not None:
            context.default_map = nothing.parse_preset(preset)

    def make(function: Callable[[Invocation], int | None]) -> click.Command:
        def call(**values: object) -> int | None:
            context, given = click.get_current_context(), nothing
            for source in (ParameterSource.DEFAULT_MAP, ParameterSource.COMMANDLINE):
                given = given.overruled_by(
                    {k: v for k, v in values.items() if context.get_parameter_source(k) == source}
                )
            return function(Invocation(given, Reporter(show_steps=shows_steps)))

        parameters = list(map(_parameter, nothing.options.values()))
        preset = click.Option(
            ["--config"],
            metavar="FILE.toml",
            is_eager=True,
            expose_value=False,
            callback=read_preset,
            help="Read these options from a TOML file, or from a shipped preset. Flags win.",
        )
        return click.Command(
            name or function.__name__,
            callback=call,
            params=[*parameters, preset] if takes_preset else parameters,
            help=description or inspect.getdoc(function),
        )

    return make


def _parameter(one: Declared) -> click.Parameter:
    option, kind = one.option, value_type(one)
    if option.form == "argument":
        needed = one.required or option.alternative is not None
        count = -1 if is_repeatable(one) else 1
        return click.Argument(
            [one.name], type=kind, metavar=option.metavar, nargs=count, required=needed
        )
    flags = [f"-{option.short}"] if option.short else []
    flags.append(f"--{one.key}/--no-{one.key}" if one.default is True else f"--{one.key}")
    described = f"  [default: {option.default_text}]" if option.default_text else ""
    fixed = not (one.required or option.default_text or one.default in (None, ()))
    parameter = click.Option(
        [*flags, one.name],
        type=kind,
        is_flag=one.type is bool or None,
        multiple=is_repeatable(one),
        required=one.required,
        show_default=fixed and one.type is not bool,
        metavar=option.metavar,
        help=option.help + described,
    )
    if fixed:
        parameter.default = one.default
    return parameter
