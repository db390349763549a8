"""What the kit needs of a benchmark. docs/writing-a-benchmark.md has a complete example."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, TypeVar

import click

from rowhop.config.given import Given
from rowhop.config.models import Route, RunOptions
from rowhop.results.load import Load
from rowhop.results.run import Run
from rowhop.runner.phases import Job
from rowhop.server import limits, pooling
from rowhop_core.database import Connection
from rowhop_core.progress import Progress
from rowhop_loader.consistency import Finding
from rowhop_loader.manifest import Manifest
from rowhop_loader.pipeline import LoadOptions

L = TypeVar("L", bound=LoadOptions)
W = TypeVar("W")


@dataclass(frozen=True)
class Company:
    """All the sides or variants that are to be compared."""

    has_own_sql: bool
    """Whether any may replace or change a routine, or add a policy, rule or trigger."""
    loads: Sequence[Mapping[str, object]]
    """The keys of their loads."""
    earlier: Sequence[Run] = ()
    """The runs that a resumed matrix holds."""


@dataclass(frozen=True)
class Context:
    """A run that is being prepared. `conn` holds the lock on the benchmark's schema."""

    conn: Connection
    dsn: str = field(repr=False)
    loaded: Manifest
    options: RunOptions
    folder: Path
    progress: Progress

    def admit(
        self, connections_each: int, *, read_only: bool = False, open_files: int = 0
    ) -> tuple[Route, list[str]]:
        """Refuse the run if the server cannot take its clients; return their route, and warnings.

        Call it before any slow work. `open_files` is how many files each process reads at once.
        """
        route = pooling.choose(self.conn, self.dsn, self.options)
        if read_only and self.options.read_dsns:  # No client connects to the primary.
            return route, []
        # Without a writer there are no predicate locks to run out of.
        options = replace(self.options, isolation="repeatable-read") if read_only else self.options
        return route, limits.check(self.conn, route, options, connections_each, open_files)


class Benchmark(Protocol[L, W]):
    """Subclass it to get the methods that have defaults.

    The docstrings of `load` and `prepare` are the help of its `load` and `run` commands.
    """

    name: str
    """Its word in commands, matrices and records."""
    schema: str
    """Where its data is. If that is not its name, it runs on another benchmark's load.
    If it is empty, there is no load, and it runs on tables that the user has made."""
    load_options: type[L]
    options: type[W]
    """A dataclass of the options that its runs take besides those of `RunOptions`."""
    run_type: type[Run] = Run
    """A subclass adds the benchmark's own fields to a run, and its own lines to the report."""
    disclaimer: str = ""
    """A sentence that must stand under any list of its runs."""

    def load(self, dsn: str, options: L, progress: Progress) -> Load: ...

    def prepare(self, context: Context, options: W) -> AbstractContextManager[Job]:
        """The job is measured and saved within the block."""

    def settle(self, given: Given, progress: Progress) -> Given:
        """Check a run's options against each other, and fill in those that follow from others."""
        return given

    def schema_for(self, options: W) -> str:
        """The schema that a run with these options locks and reads, if that is not `schema`."""
        return self.schema

    def load_command(self, options: W) -> str:
        """What loads the data for a run with these options."""
        return f"rowhop {self.schema} load"

    def extra_files(self, options: W) -> Sequence[str]:
        """What a run writes into its folder besides the files of every run."""
        return ()

    def input_checksums(self, options: W) -> Sequence[str]:
        """Of files that the options name. A matrix does not resume once they have changed."""
        return ()

    def with_reset(self, options: W) -> W:
        """The options of a run that first undoes the writes of earlier runs."""
        return options

    def on_equal_terms(self, options: W, company: Company) -> W:
        """The options of a side of `ab`, or of a variant of a matrix."""
        return options

    def check_data(self, dsn: str, progress: Progress) -> list[Finding]:
        """Its part of `rowhop check consistency`."""
        return []

    def commands(self) -> Iterable[click.Command]:
        """Its commands besides `load` and `run`."""
        return ()
