"""Options that several commands share, and presets for any of them."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from rowhop.config import presets
from rowhop.config.home import home
from rowhop.config.models import FOREVER_S, Isolation, Pooler, RunOptions
from rowhop.server.postgres import PrivateServer
from rowhop_loader.errors import InputError
from rowhop_loader.manifest import Layout
from rowhop_loader.progress import Progress

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
SEED = click.IntRange(-(2**63), 2**63 - 1)
_DEFAULTS = RunOptions()
_LONGEST_WARMUP_S = 60


class Number(click.FloatRange):
    """A finite number, which `click.FloatRange` does not insist on."""

    name = "number"

    def __init__(self, low: float = 0, high: float | None = None, *, zero: bool = False) -> None:
        super().__init__(low, high, min_open=low == 0 and not zero)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def named_dsn(dsn: str | None) -> str | None:
    return dsn if dsn is not None else os.environ.get("ROWHOP_DSN") or None


def resolve_dsn(dsn: str | None, progress: Progress) -> str:
    """The named server, or else the private one, started if need be."""
    named = named_dsn(dsn)
    return named if named is not None else PrivateServer(home()).start(progress).dsn()


def is_given(context: click.Context, name: str) -> bool:
    return context.get_parameter_source(name) != ParameterSource.DEFAULT


def one_of(context: click.Context, *names: str) -> str | None:
    """Which of some exclusive options is set. A flag beats a preset; two of a kind is an error."""
    for source in (ParameterSource.COMMANDLINE, ParameterSource.DEFAULT_MAP):
        given = [
            name
            for name in names
            if context.params[name] and context.get_parameter_source(name) == source
        ]
        if len(given) > 1:
            flags = " and ".join(f"--{name.replace('_', '-')}" for name in given)
            raise InputError(f"{flags} exclude each other. Give one of them.")
        if given:
            return given[0]
    return None


def run_options(values: dict[str, Any]) -> RunOptions:
    """The values of `running`'s options, as one."""
    chosen = {name: values[name] for name in RunOptions.__dataclass_fields__}
    if chosen["warmup_s"] is None:
        chosen["warmup_s"] = min(chosen["duration_s"] / 10, _LONGEST_WARMUP_S)
    return RunOptions(**chosen)


def _apply_preset(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is None:
        return
    path = presets.locate(name)
    by_flag = {
        flag[2:]: option
        for option in context.command.params
        for flag in option.opts
        if flag.startswith("--") and flag != "--config"
    }
    defaults = {}
    for key, value in presets.read(path, by_flag).items():
        option = by_flag[key]
        if isinstance(value, list) and key == "only":
            value = ",".join(map(str, value))
        try:
            if not isinstance(value, str | int | float):
                raise click.BadParameter("expected a string, a number, true or false.")
            # As text, so that 2.5 is no whole number and true is no number at all.
            converted = option.type.convert(str(value), option, context)
        except click.BadParameter as error:
            raise InputError(f"{path}, key {key!r}: {error.message}") from None
        assert option.name is not None
        defaults[option.name] = path.parent / converted if option.type is PATH else converted
    context.default_map = defaults


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")

preset = click.option(
    "--config",
    metavar="FILE.toml",
    is_eager=True,
    expose_value=False,
    callback=_apply_preset,
    help="A preset of these options, by path or by name; flags win.",
)

common = together(
    click.option(
        "--dsn",
        metavar="TEXT",
        help="Use this server, not the private one. Also ROWHOP_DSN. "
        '"" leaves everything to libpq\'s environment.',
    ),
    preset,
    as_json,
)

jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 64),
    help="Parallel connections.  [default: one more than the cores, at most 8]",
)

loading = together(
    click.option(
        "--layout", type=click.Choice(get_args(Layout)), default="partitioned", show_default=True
    ),
    click.option("--replace", is_flag=True, help="Replace data that is already loaded."),
    jobs,
)

pooler = click.option(
    "--pooler",
    type=click.Choice(get_args(Pooler)),
    default=_DEFAULTS.pooler,
    show_default=True,
    help="Start a private pgbouncer in this mode. A pooler behind --dsn needs no option.",
)

pool_size = click.option(
    "--pool-size",
    type=click.IntRange(1, 10_000),
    help="Server connections of --pooler transaction.  [default: one for each client]",
)

calling = together(
    click.option(
        "--isolation",
        type=click.Choice(get_args(Isolation)),
        default=_DEFAULTS.isolation,
        show_default=True,
    ),
    click.option(
        "--timeout",
        "timeout_s",
        type=Number(high=2_000_000),
        default=_DEFAULTS.timeout_s,
        show_default=True,
        help="Seconds before an operation is cancelled and counted as failed.",
    ),
    pooler,
)

clients = click.option(
    "-c",
    "--clients",
    type=click.IntRange(1, 10_000),
    default=_DEFAULTS.clients,
    show_default=True,
    help="Operations in flight at most. Each client has two connections.",
)

running = together(
    clients,
    click.option(
        "-T",
        "--duration",
        "duration_s",
        type=Number(high=FOREVER_S),
        default=_DEFAULTS.duration_s,
        show_default=True,
        help="Seconds to measure.",
    ),
    click.option(
        "--warmup",
        "warmup_s",
        type=Number(high=FOREVER_S, zero=True),
        help=f"Seconds to run first.  [default: a tenth of that, at most {_LONGEST_WARMUP_S}]",
    ),
    click.option("--seed", type=int, default=_DEFAULTS.seed, show_default=True),
    calling,
    click.option(
        "--max-tries",
        type=click.IntRange(min=1),
        default=_DEFAULTS.max_tries,
        show_default=True,
        help="Tries of an operation that meets serialization failures or deadlocks.",
    ),
    pool_size,
    click.option(
        "-j",
        "--processes",
        type=click.IntRange(min=1),
        help="Driver processes.  [default: the cores, or a third of them beside a local server]",
    ),
    click.option(
        "-P",
        "--progress",
        "progress_s",
        type=click.IntRange(min=0),
        default=_DEFAULTS.progress_s,
        show_default=True,
        help="Seconds between progress lines; 0 for none.",
    ),
    click.option("--out", type=PATH, help="The run's folder.  [default: results/<run-id>]"),
)
