"""The options of a LinkBench load and of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from rowhop.config.models import Rate, Requests, Scheduler
from rowhop.suites.linkbench import selection
from rowhop.suites.linkbench.settings.models import RequestSpec
from rowhop.suites.linkbench.settings.workload import MAX_NODES, Profile
from rowhop_core.options import Option, Seed
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.load import Storage

Only: TypeAlias = Annotated[
    str | None,
    Option(
        "Only these operations, such as GET_NODE,COUNT_LINK, or the group reads or writes.",
        metavar="OPS",
        check=selection.select,
        comma_separated=True,
    ),
]
Calls: TypeAlias = Literal["direct", "routines"]
CallsOption: TypeAlias = Annotated[
    Calls | None,
    Option(
        "Send each request as a plain statement straight to its partition, or as a call of its "
        "PL/pgSQL routine.",
        default_text="direct, unless a routine is changed or replaced",
        compared=False,  # The way that was taken is.
    ),
]


@dataclass(frozen=True, kw_only=True)
class LinkbenchLoadOptions(Storage):
    nodes: Annotated[int, Option("How many nodes the graph has.", low=1, high=MAX_NODES)] = 10**6
    profile: Annotated[
        Profile, Option("Follow the rules of LinkBench's paper, or those of today's Java tool.")
    ] = "paper"
    max_degree: Annotated[
        int | None,
        Option(
            "Give no node more links than this, for a quick graph. Otherwise one node has a "
            "million or more.",
            low=1,
            high=2**40,
        ),
    ] = None
    distribution: Annotated[
        Path | None, Option("Take the numbers of links from this Distribution.dat of LinkBench.")
    ] = None
    seed: Seed = 1
    scheduler: Scheduler = field(default=None, repr=False)


@dataclass(frozen=True)
class Described:
    """A workload from properties files, in place of the profile that was loaded."""

    graph: GraphSpec
    requests: RequestSpec
    warnings: Sequence[str] = ()
    """About the files. The caller has shown them; the record keeps them."""


@dataclass(frozen=True)
class LinkbenchOptions:
    rate: Rate = None
    requests: Requests = None
    only: Only = None
    requests_per_client: int | None = None
    max_failures: Annotated[
        int | None,
        Option(
            "Abort the run once a client has had more failed requests than this; -1 for never.",
            compared=False,
        ),
    ] = 100
    nodes: Annotated[
        int | None,
        Option(
            "Refuse to run unless the loaded graph has this many nodes.",
            low=1,
            high=MAX_NODES,
            compared=False,
        ),
    ] = None
    profile: Annotated[
        Profile | None,
        Option("Refuse to run unless the graph was loaded with this profile.", compared=False),
    ] = None
    write_uncorr: Annotated[
        bool,
        Option(
            "Give writes the skew that LinkBench's workload file describes but the Java tool "
            "never applies."
        ),
    ] = False
    reset: Annotated[
        bool, Option("First bring the graph back to its state after the load.", compared=False)
    ] = False
    described: Described | None = field(default=None, repr=False)
    calls: CallsOption = None
