"""Options that several commands share, and presets for any of them."""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from rowhop.config import addresses, presets
from rowhop.config.limits import SMALLEST
from rowhop.config.models import FOREVER_S, Isolation, Pooler, RunOptions
from rowhop.server.postgres import PrivateServer
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.home import home
from rowhop_core.progress import Progress
from rowhop_loader.manifest import Layout

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
SEED = click.IntRange(-(2**63), 2**63 - 1)
LAYOUT = click.Choice(get_args(Layout))
_DEFAULTS = RunOptions()
_LONGEST_WARMUP_S = 60


class Number(click.FloatRange):
    """Unlike `click.FloatRange`, it is finite, and not absurdly small where zero is refused."""

    name = "number"

    def __init__(self, low: float = 0, high: float | None = None, *, zero: bool = False) -> None:
        super().__init__(low, high, min_open=low == 0 and not zero)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        if self.min_open and number < SMALLEST:
            self.fail(f"{value} is too small; the least is {SMALLEST:f}.", param, ctx)
        return number


class Address(click.types.StringParamType):
    """Text that can hold a password, checked before any work is done."""

    def __init__(self, check: Callable[[str], object]) -> None:
        self._check = check

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = super().convert(value, param, ctx)
        self._check(text)
        return text


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def named_dsn(dsn: str | None) -> str | None:
    named = dsn if dsn is not None else os.environ.get("ROWHOP_DSN") or None
    if named:
        database.parse(named, "ROWHOP_DSN" if dsn is None else "--dsn")
    return named


def resolve_dsn(dsn: str | None, progress: Progress) -> str:
    """The named server, or else the private one, started if need be."""
    named = named_dsn(dsn)
    return named if named is not None else PrivateServer(home()).start(progress).dsn()


def room(dsn: str | None) -> int | None:
    """The free bytes of the private server's disk; None for another server. Call once it runs."""
    return None if named_dsn(dsn) is not None else PrivateServer(home()).free_bytes()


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


def lift_duration(context: click.Context, values: dict[str, Any]) -> None:
    """For a run that `--requests` alone limits."""
    if values["requests"] and not is_given(context, "duration_s"):
        values |= {"duration_s": FOREVER_S, "warmup_s": values["warmup_s"] or 0}


def pick(kind: type[T], values: Mapping[str, Any]) -> T:
    """A dataclass of those of the values that it has fields for."""
    names: Mapping[str, object] = vars(kind)["__dataclass_fields__"]
    return kind(**{name: value for name, value in values.items() if name in names})


def run_options(values: dict[str, Any]) -> RunOptions:
    """The values of `running`'s options, as one."""
    chosen = {name: values[name] for name in RunOptions.__dataclass_fields__}
    if chosen["warmup_s"] is None:
        chosen["warmup_s"] = min(chosen["duration_s"] / 10, _LONGEST_WARMUP_S)
    if chosen["label"]:
        chosen["label"] = chosen["label"].encode(errors="replace").decode().replace("\0", "?")
    return RunOptions(**chosen)


def reports_wanted() -> bool:
    return os.environ.get("ROWHOP_REPORT", "").lower() not in ("0", "no", "false", "off")


def as_defaults(
    context: click.Context, given: Mapping[str, object], origin: str, folder: Path
) -> dict[str, Any]:
    """Values by long option, as a `default_map` of the command. Paths start at `folder`."""
    by_flag = {
        flag[2:]: option
        for option in context.command.params
        for flag in option.opts
        if flag.startswith("--") and flag != "--config"
    }
    defaults: dict[str, Any] = {}
    for key, value in presets.by_option(given, by_flag, origin).items():
        option, converted = by_flag[key], []
        if isinstance(value, list) and key == "only":
            value = ",".join(map(str, value))
        for item in value if isinstance(value, list) and option.multiple else [value]:
            try:
                if not isinstance(item, str | int | float):
                    raise click.BadParameter("expected a string, a number, true or false.")
                # As text, so that 2.5 is no whole number and true is no number at all.
                one = option.type.convert(str(item), option, context)
            except (click.BadParameter, InputError) as error:
                raise InputError(f"{origin}, key {key!r}: {error}") from None
            converted.append(folder / one if option.type is PATH else one)
        assert option.name is not None
        defaults[option.name] = converted if option.multiple else converted[0]
    return defaults


def _apply_preset(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        path = presets.locate(name)
        found = as_defaults(context, presets.load_toml(path), str(path), path.parent)
        context.default_map = {**(context.default_map or {}), **found}


def _check_standby_url(dsn: str) -> None:
    if "://" in dsn:
        database.parse(dsn, "--read-dsn")


def _check_index(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    if not url:
        addresses.check_index(os.environ.get("ROWHOP_INDEX", ""))
    return url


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
    click.option("--layout", type=LAYOUT, default="partitioned", show_default=True),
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

queries = click.option(
    "--queries", type=PATH, help="A folder of your own SQL for some operations, such as IC5.sql."
)

index = click.option(
    "--index",
    metavar="URL",
    type=Address(addresses.check_index),
    callback=_check_index,
    help="The index of runs: sqlite:///PATH or postgresql://…. Also ROWHOP_INDEX.  "
    "[default: in $ROWHOP_HOME]",
)

report = click.option(
    "--report/--no-report",
    default=reports_wanted,
    help="Write report.html.  [default: unless ROWHOP_REPORT=0]",
)

scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    type=Address(addresses.check_scheduler),
    help="Spread the work over this Dask cluster's workers.",
)

isolation = click.option(
    "--isolation",
    type=click.Choice(get_args(Isolation)),
    default=_DEFAULTS.isolation,
    show_default=True,
)

calling = together(
    isolation,
    click.option(
        "--timeout",
        "timeout_s",
        type=Number(high=2_000_000),
        default=_DEFAULTS.timeout_s,
        show_default=True,
        help="Seconds before an operation is cancelled and counted as failed.",
    ),
    pooler,
    queries,
)

clients = click.option(
    "-c",
    "--clients",
    type=click.IntRange(1, 10_000),
    default=_DEFAULTS.clients,
    show_default=True,
    help="Operations in flight at most. Each client has two connections.",
)

requests = click.option(
    "--requests",
    type=click.IntRange(1, 2**60),
    help="Stop after so many in all. Alone, it lifts the default duration and warm-up.",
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
    click.option("--label", help="Your name for this run, in reports and lists."),
    report,
    index,
    scheduler,
    click.option(
        "--read-dsn",
        "read_dsns",
        metavar="TEXT",
        type=Address(_check_standby_url),
        multiple=True,
        help="Send reads to this streaming standby; repeat it for several.",
    ),
)
