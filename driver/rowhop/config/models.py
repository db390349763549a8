"""The options of every run, and those that several benchmarks share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from rowhop.config import addresses
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.options import Option

FOREVER_S = 10_000_000
"""Stands in for the duration of a phase that only a count limits."""
HIGHEST_RATE = 10_000_000
MOST_CALLS = 2**60
SMALLEST = 1e-6
"""Of a rate, a time or a scale above zero. Far below it, due times overflow."""
LONGEST_WARMUP_S = 60

Isolation: TypeAlias = Literal["serializable", "repeatable-read", "read-committed"]
Pooler: TypeAlias = Literal["none", "session", "transaction"]

Rate: TypeAlias = Annotated[
    float | None,
    Option(
        "Keep to a schedule of this many requests a second, over all clients.",
        short="R",
        high=HIGHEST_RATE,
        default_text="each client sends a request as soon as its last one has ended",
    ),
]
Requests: TypeAlias = Annotated[
    int | None,
    Option(
        "Stop after this many requests, over all clients. Without --duration, there is then no "
        "time limit and no default warm-up.",
        low=1,
        high=MOST_CALLS,
        limits_run=True,
    ),
]
# The checksums of its files are compared, not its path.
Queries: TypeAlias = Annotated[
    Path | None,
    Option("A folder of your own SQL for some operations, such as IC5.sql.", compared=False),
]
Scheduler: TypeAlias = Annotated[
    str | None,
    Option(
        "Spread the work over the workers of the Dask scheduler at this address.",
        metavar="ADDRESS",
        check=addresses.check_scheduler,
    ),
]


def parse_tag(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not (key.strip() and value.strip() and text.isprintable()):
        raise InputError(
            f"The tag {text!r} is not KEY=VALUE in printable text. Write it like commit=4f2a91c."
        )
    return key.strip(), value.strip()


@dataclass(frozen=True)
class RunOptions:
    """What every workload's run takes."""

    clients: Annotated[
        int,
        Option(
            "How many operations can be in flight at once. A client that both reads and writes "
            "has two connections.",
            short="c",
            low=1,
            high=10_000,
        ),
    ] = 4
    duration_s: Annotated[
        float, Option("Seconds to measure.", key="duration", short="T", high=FOREVER_S)
    ] = 60.0
    warmup_s: Annotated[
        float,
        Option(
            "Seconds to run before measuring.",
            key="warmup",
            low=0,
            high=FOREVER_S,
            default_text=f"a tenth of the duration, at most {LONGEST_WARMUP_S}",
        ),
    ] = 0.0
    seed: Annotated[int, Option("Seeds the workload's random choices.", compared=False)] = 1
    isolation: Annotated[Isolation, Option("The level of every transaction.")] = "serializable"
    pooler: Annotated[
        Pooler,
        Option(
            "Go through a private pgbouncer in this mode. A pooler behind --dsn needs no option."
        ),
    ] = "none"
    pool_size: Annotated[
        int | None,
        Option(
            "How many server connections --pooler transaction shares among the clients.",
            low=1,
            high=10_000,
            default_text="one for each client",
        ),
    ] = None
    timeout_s: Annotated[
        float,
        Option(
            "Seconds before an operation is cancelled and counted as failed.",
            key="timeout",
            high=2_000_000,
        ),
    ] = 30.0
    max_tries: Annotated[
        int,
        Option(
            "How often to try an operation that meets serialization failures or deadlocks.", low=1
        ),
    ] = 100
    processes: Annotated[
        int | None,
        Option(
            "How many driver processes share the clients.",
            short="j",
            low=1,
            default_text="the cores, or a third of them if the server is on this machine",
        ),
    ] = None
    progress_s: Annotated[
        int,
        Option(
            "Seconds between progress lines; 0 for none.",
            key="progress",
            short="P",
            low=0,
            compared=False,
        ),
    ] = 5
    out: Annotated[
        Path | None,
        Option("The folder for the results.", default_text="results/<id>", compared=False),
    ] = None
    label: Annotated[str | None, Option("Your name for this run, in reports and lists.")] = None
    tags: Annotated[
        Sequence[str],
        Option(
            "Mark the run, such as commit=4f2a91c, for `rowhop trend`. Repeat it for several.",
            key="tag",
            metavar="KEY=VALUE",
            check=parse_tag,
            compared=False,
        ),
    ] = ()
    queries: Queries = None
    report: Annotated[
        bool, Option("Write report.html.", default_text="unless ROWHOP_REPORT=0", compared=False)
    ] = True
    index: Annotated[
        str | None,
        Option(
            "Where the list of runs is kept: sqlite:///PATH or postgresql://…. Also ROWHOP_INDEX.",
            metavar="URL",
            default_text="in $ROWHOP_HOME",
            check=addresses.check_index,
        ),
    ] = field(default=None, repr=False)
    scheduler: Scheduler = field(default=None, repr=False)
    read_dsns: Annotated[
        Sequence[str],
        Option(
            "Send reads to the standby with this connection string. Repeat it for several.",
            key="read-dsn",
            metavar="TEXT",
            check=partial(database.parse, origin="--read-dsn"),
        ),
    ] = field(default=(), repr=False)
    jit: Annotated[
        bool,
        Option("Let the server compile the clients' queries. The kit otherwise turns JIT off."),
    ] = False
    plans: Annotated[
        bool,
        Option(
            "After the measurement, save the plans of a call of each operation, for comparisons.",
            compared=False,
        ),
    ] = False
    pg_bin: str | None = None
    """For the record: the build that the key of this name chose in a matrix."""
    setup: str | None = None
    """For the record: a matrix's setup, without its strings, which may hold a password."""


@dataclass(frozen=True)
class Route:
    """How the clients' calls reach the server."""

    mode: Pooler = "none"
    private: bool = False
    """Whether the pooler is the kit's own."""
    version: str | None = None
    pool_size: int | None = None
    prepared: bool = True
    """Whether a statement's name is sure to mean the same statement at the next call."""
