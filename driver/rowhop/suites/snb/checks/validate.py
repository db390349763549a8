"""Replays cases against the loaded data, through the driver's own call path."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import psycopg

from rowhop.config.models import Route, RunOptions
from rowhop.engine.connections import Sessions
from rowhop.engine.contract import Statement
from rowhop.engine.session import CANCELLED, CONNECTION_LOST, CallError, Target
from rowhop.runner import calls, own_queries, validated
from rowhop.server import pooling
from rowhop.suites.snb.checks import answers, file_fit, reference, validation_file
from rowhop.suites.snb.checks.answers import Difference
from rowhop.suites.snb.checks.scene import Question
from rowhop.suites.snb.checks.validation_file import Case
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.operations import INSERTS, OPERATIONS, SHOWN_BY
from rowhop.suites.snb.workload import fit, selection
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError, ServerError
from rowhop_core.options import Option
from rowhop_core.progress import Progress, Steps

_SAMPLED_LINES = 300
_MISMATCHES_KEPT = 1000


@dataclass(frozen=True)
class ValidationRequest:
    file: Annotated[Path | None, Option("A validation file.", form="argument")] = None
    only: Annotated[
        str | None,
        Option(
            "Check only these operations, such as IC1,IS3,INS8, or these groups: complex, short, "
            "reads, inserts. Inserts bring the reads that show them, and reads the inserts that "
            "they depend on.",
            metavar="OPS",
            comma_separated=True,
        ),
    ] = None
    create: Annotated[
        Path | None,
        Option("Save the cases and the kit's answers as a new validation file.", metavar="FILE"),
    ] = None

    def __post_init__(self) -> None:
        if self.create and self.file:
            raise InputError("--create makes a validation file. Do not name one to replay too.")
        if self.create and self.create.exists():
            raise InputError(f"--create: {self.create} exists. Remove it, or name another file.")
        if self.create and not self.create.parent.is_dir():
            raise InputError(f"--create: there is no folder {self.create.parent}. Make it first.")


@dataclass(frozen=True)
class Mismatch:
    case: Case
    difference: Difference


@dataclass
class Validation:
    route: Route
    synthetic: bool
    wanted: tuple[str, ...]
    """Those that --only chose and the reads that show them, if the implementation has them."""
    answered_by: str | None = None
    """Without a file, the implementation whose answers were expected."""
    stopped_at: Case | None = None
    """An insert of the file that the implementation lacks."""
    own_queries: list[str] = field(default_factory=list)
    checked: Counter[str] = field(default_factory=Counter)
    mismatches: Counter[str] = field(default_factory=Counter)
    first_mismatches: list[Mismatch] = field(default_factory=list)
    timed_out: set[str] = field(default_factory=set)
    """Without a file, a read that runs out of time once is not tried again."""
    read_back: set[str] = field(default_factory=set)
    """The inserts that were followed by a read that shows them."""
    suspects: set[str] = field(default_factory=set)
    """The inserts that may be why a read went wrong."""
    looks_up: bool = False
    """Whether each insert was also looked up in the tables, by the crash test's query."""

    @property
    def lacking(self) -> list[str]:
        """The operations that no case checked."""
        return [name for name in OPERATIONS if not self.checked[name]]

    @property
    def passed(self) -> list[str]:
        return [
            name
            for name in self.wanted
            if self.checked[name] and name not in self.failed
            if name in self.read_back or not _is_insert(name)
        ]

    @property
    def failed(self) -> set[str]:
        return {*+self.mismatches, *self.suspects}


def validate(
    implementation: Implementation,
    dsn: str,
    options: RunOptions,
    request: ValidationRequest,
    progress: Progress,
    on_mismatch: Callable[[Mismatch], None] = lambda _: None,
) -> Validation:
    """The inserts are committed, since later cases depend on them."""
    wanted = selection.available(selection.named(request.only), request.only, implementation.lacks)
    reads = {
        read for name in wanted for read in SHOWN_BY.get(name, ())
    } - implementation.lacks.keys()
    wanted = tuple(name for name in OPERATIONS if name in wanted or name in reads)
    cases = validation_file.cases(request.file) if request.file else iter(())
    head = list(islice(cases, _SAMPLED_LINES))  # The file is read once: it may be a pipe.
    if request.file and not head:
        raise InputError(
            f"{request.file} is empty, so there is nothing to validate. Get a fresh copy."
        )
    schema, statements = implementation.schema, list(implementation.statements.values())
    with database.exclusive(dsn, schema) as conn, ExitStack() as stack:
        route = pooling.choose(conn, dsn, options)
        implementation.ready(conn)
        loaded = implementation.freshness.ensure_fresh(conn, dsn, progress)
        result = Validation(route, loaded.source["synthetic"], wanted)
        own = stack.enter_context(
            own_queries.installed(conn, dsn, schema, options.queries, statements)
        )
        result.own_queries = list(own.sql)
        if request.file:
            file_fit.check(fit.LoadedData(conn, implementation), request.file, head)
        else:
            checked = reference.Checked(implementation, conn, dsn, loaded, bool(own.sql))
            keep = partial(_needed, wanted, implementation.lacks)
            head, result.answered_by = reference.cases(checked, keep, progress)
            result.looks_up = True
            if request.create:
                validation_file.write(request.create, head)
        client_dsn = stack.enter_context(pooling.client_dsn(dsn, route, options.clients))
        level, setup = options.isolation, implementation.setup
        target = Target(client_dsn, level, options.timeout_s, route, own.sql, setup=setup)
        sessions = stack.enter_context(closing(Sessions(target, statements)))
        replay = _Replay(implementation, conn, sessions, result, on_mismatch)
        with Steps(progress).timed("validate", None if request.file else len(head)):
            replay.every(chain(head, cases), progress)
        stack.close()
        if replay.inserted:
            implementation.freshness.after_writing(conn, dsn, progress)
        checksums = {**implementation.own_checksums, **own.operation_checksums}
        validated.remember(conn, schema, checksums, result.passed, result.failed)
    if not result.checked:
        cause = "No case is of an operation that --only and the implementation both have"
        if stop := result.stopped_at:
            cause = (
                f"{request.file}, line {stop.line}: the implementation lacks {stop.operation.name}"
            )
        raise InputError(f"{cause}, so nothing was checked. Try without a file, or without --only.")
    return result


def _needed(
    wanted: Collection[str], lacks: Collection[str], asked: list[Question]
) -> Iterator[Question]:
    """The wanted calls, and the inserts before any of them."""
    runnable = selection.runnable(lacks)
    asked = [one for one in asked if one.operation in runnable and one.after in (None, *runnable)]
    kept = [one.operation in wanted for one in asked]
    last = max((number for number, is_kept in enumerate(kept) if is_kept), default=-1)
    for question, is_kept in zip(asked[: last + 1], kept, strict=False):
        if is_kept or _is_insert(question.operation):
            yield question


@dataclass
class _Replay:
    implementation: Implementation
    conn: Connection
    sessions: Sessions
    result: Validation
    on_mismatch: Callable[[Mismatch], None]
    inserted: set[str] = field(default_factory=set)
    wrong_by_itself: set[str] = field(default_factory=set)
    """The reads that failed before any insert."""

    def every(self, cases: Iterable[Case], progress: Progress) -> None:
        result, statements = self.result, self.implementation.statements
        for case in cases:
            progress.advance(1)
            name = case.operation.name
            is_wanted = name in result.wanted
            if _is_insert(name) and name not in statements:
                result.stopped_at = case  # Any later answer may depend on it.
                return
            if _is_insert(name):
                if not self.inserted:
                    self.implementation.freshness.before_writing(self.conn)
                self.inserted.add(name)
            elif not is_wanted or name in result.timed_out:
                continue
            difference = self._difference(statements[name], case)
            shown = {insert for insert in self.inserted if name in SHOWN_BY[insert]}
            result.read_back |= shown
            if difference and not self.inserted:
                self.wrong_by_itself.add(name)
            elif difference and name not in self.wrong_by_itself:
                result.suspects |= shown
            if is_wanted or difference:
                result.checked[name] += 1
            if difference:
                result.mismatches[name] += 1
                self.on_mismatch(mismatch := Mismatch(case, difference))
                if len(result.first_mismatches) < _MISMATCHES_KEPT:
                    result.first_mismatches.append(mismatch)

    def _difference(self, statement: Statement, case: Case) -> Difference | None:
        try:
            rows = self.sessions.by_access[statement.read_only].call(statement, case.arguments)
        except CallError as error:
            if error.code == CONNECTION_LOST:
                raise ServerError(f"The connection was lost at line {case.line}: {error}") from None
            if error.code == CANCELLED and self.result.answered_by:
                self.result.timed_out.add(statement.operation)
            place = self._place_of_error(statement, case) if error.code != CANCELLED else None
            outcome = f"error {error.code}: {error}" + (f" ({place})" if place else "")
            return Difference(None, "outcome", "success", outcome)
        if not statement.read_only:
            return self._look_up(statement, case) if self.result.looks_up else None
        exact = self.result.answered_by is not None
        return answers.first_difference(case.operation, case.expected, rows, exact=exact)

    def _look_up(self, statement: Statement, case: Case) -> Difference | None:
        """This sees what no read returns. The queries are optional, and may be out of date."""
        try:
            query = replace(statement, sql=self.implementation.look_up_insert(statement.operation))
            with self.conn.transaction(force_rollback=True):
                row = calls.execute(self.conn, query, case.arguments).fetchone()
        except (InputError, psycopg.ProgrammingError):
            self.result.looks_up = False
            return None
        state = "absent" if row is None else "whole" if row[0] else "incomplete"
        return (
            None
            if state == "whole"
            else Difference(None, "its rows, by written.sql", "whole", state)
        )

    def _place_of_error(self, statement: Statement, case: Case) -> str | None:
        """The driver's sessions keep no details of an error, so the call is made again."""
        if not self.implementation.texts or statement.operation in self.result.own_queries:
            return None
        try:
            with self.conn.transaction(force_rollback=True):
                calls.execute(self.conn, statement, case.arguments)
        except psycopg.DatabaseError as error:
            return self.implementation.place_of_error(statement.operation, error)
        return None


def _is_insert(name: str) -> bool:
    return OPERATIONS[name].category == INSERTS
