"""The functions behind `import rowhop`. They print nothing.

Where a command would exit with 2, they raise `RowhopError`.
"""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeAlias

import psycopg

from rowhop.config.given import Given
from rowhop.config.models import RunOptions
from rowhop.report import comparison_page, run_report
from rowhop.report.comparison import to_settle
from rowhop.results import comparison, gate, repeats
from rowhop.results.load import Load
from rowhop.results.run import Run
from rowhop.results.tally import ProgressSample
from rowhop.runner import execution
from rowhop.server import choice, open_files
from rowhop.server.choice import ServerOptions
from rowhop.suites import registry, stored_runs
from rowhop_core import errors
from rowhop_core.errors import InputError, RowhopError
from rowhop_core.progress import Silent

__all__ = ["Comparison", "Load", "RowhopError", "Run"]

Named: TypeAlias = Run | str | os.PathLike[str]
"""A run, its folder or its id. A folder may also hold several runs."""


@dataclass(frozen=True, repr=False)
class Comparison(comparison.Comparison):
    """What changed between two sides, and the gate's judgement. It prints as the command does."""

    gate: gate.Outcome

    def rows(self) -> list[dict[str, object]]:
        """A flat dictionary for each figure, with its change and its verdict."""
        return list(map(asdict, [*self.changes, *self.overall, *self.responses]))

    def __repr__(self) -> str:
        advice = list(to_settle(repeats.needed(self, self.gate)))
        return comparison_page.as_text(
            comparison_page.Posting([(self, self.gate)], "", advice=advice)
        )


class _Quiet(Silent):
    def note(self, text: str) -> None:
        logging.getLogger("rowhop").info(text)

    def pulse(self, phase: str, sample: ProgressSample) -> None: ...


def load(workload: str, path: str | os.PathLike[str] | None = None, **options: object) -> Load:
    """Load a benchmark's data. The options are those of its `load` command, by their long names."""
    with _as_rowhop_errors():
        benchmark = registry.find(workload)
        given = _given("rowhop.load", {"path": path, **options}, benchmark.load_options)
        chosen, server = given.build(benchmark.load_options), _server(given)
        return benchmark.load(server.dsn, replace(chosen, free_bytes=server.free_bytes), _Quiet())


def run(workload: str, **options: object) -> Run:
    """Make a run and save it. The options are those of its `run` command, by their long names.

    A run that fails is returned like any other, with its `status` and `error`. After Ctrl-C, what
    was measured is saved, and KeyboardInterrupt is raised.
    """
    with _as_rowhop_errors():
        benchmark = registry.find(workload)
        given = _given("rowhop.run", options, benchmark.options, RunOptions)
        chosen = execution.chosen(benchmark, given, _Quiet())
        done = execution.execute(benchmark, _server(given).dsn, *chosen, _Quiet())
    if done.status == "interrupted":
        raise KeyboardInterrupt(f"The interrupted run is in {done.folder}.")
    return done


def read_run(name: str | os.PathLike[str], *, index: str | None = None) -> Run:
    """A stored run, by its folder or its id."""
    with _as_rowhop_errors():
        return stored_runs.read(_locate(name, index))


def compare(
    baseline: Named | Iterable[Named],
    others: Named | Iterable[Named],
    *,
    fail_over: float | None = None,
    strict: bool = False,
) -> Comparison:
    """What changed from the baseline's runs to the others. Each side's runs count as repeats.

    `fail_over`, in percent, and `strict` set the gate as the command's options do.
    """
    with _as_rowhop_errors():
        if fail_over is not None and not 0 <= fail_over < math.inf:
            raise InputError(f"fail_over is {fail_over}. Give a percentage of 0 or more.")
        before, after = _runs(baseline), _runs(others)
        if not (before and after):
            raise InputError("Give at least one run on each side.")
        compared = comparison.compare(*comparison.sides_of([*before, *after], len(before)))
    limit = None if fail_over is None else fail_over / 100
    return Comparison(**vars(compared), gate=gate.judge(compared, limit, strict=strict))


def operation_rows(runs: Named | Iterable[Named]) -> list[dict[str, object]]:
    """A flat dictionary for each run and operation, with the columns of `operations.csv`."""
    with _as_rowhop_errors():
        return [row for each in _runs(runs) for row in run_report.operation_rows(each)]


def _given(origin: str, options: Mapping[str, object], *kinds: type) -> Given:
    """None stands for the default."""
    table = {key: value for key, value in options.items() if value is not None}
    given, preset = Given.nothing_of(*kinds, ServerOptions), table.pop("config", None)
    if preset is not None:
        given = given.overruled_by(given.parse_preset(str(preset)))
    return given.with_keys(table, origin, Path())


def _server(given: Given) -> choice.Server:
    open_files.allow(open_files.USUAL)
    return choice.reach(given.build(ServerOptions), _Quiet())


def _locate(name: str | os.PathLike[str], url: str | None = None) -> Path:
    from rowhop.results import index  # SQLAlchemy is slow to import.

    return index.locate(os.fspath(name), url)


def _runs(named: Named | Iterable[Named]) -> list[Run]:
    if isinstance(named, Run):
        return [named]
    if isinstance(named, str | os.PathLike):
        return stored_runs.read_all(_locate(named))
    return [each for one in named for each in _runs(one)]


@contextmanager
def _as_rowhop_errors() -> Iterator[None]:
    try:
        yield
    except (RowhopError, psycopg.Error, OSError) as error:
        # The original is dropped, since its message may hold a password.
        raise errors.for_the_user(error) from None
