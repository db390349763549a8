"""Replays a validation file against the loaded data, through the driver's own call path."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from rowhop.config.models import Route, RunOptions
from rowhop.engine.connections import Sessions
from rowhop.engine.contract import Statement
from rowhop.engine.session import CONNECTION_LOST, CallError, Target
from rowhop.runner import own_queries
from rowhop.server import pooling
from rowhop.suites.snb.checks import answers, validation_file
from rowhop.suites.snb.checks.answers import Difference
from rowhop.suites.snb.checks.validation_file import Case
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.workload import fit
from rowhop_core import database
from rowhop_core.errors import InputError, ServerError
from rowhop_core.fields import epoch_ms
from rowhop_core.progress import Progress, Steps

_SAMPLED_LINES = 300
_ENOUGH_TO_JUDGE = 10
_MISMATCHES_KEPT = 1000


@dataclass(frozen=True)
class Mismatch:
    line: int
    operation: str
    difference: Difference


@dataclass
class Validation:
    route: Route
    synthetic: bool
    own_queries: list[str] = field(default_factory=list)
    checked: Counter[str] = field(default_factory=Counter)
    mismatches: Counter[str] = field(default_factory=Counter)
    first_mismatches: list[Mismatch] = field(default_factory=list)

    @property
    def lacking(self) -> list[str]:
        """The operations that the file never calls."""
        return [name for name in OPERATIONS if not self.checked[name]]


def validate(
    implementation: Implementation,
    dsn: str,
    options: RunOptions,
    path: Path,
    progress: Progress,
    on_mismatch: Callable[[Mismatch], None] = lambda _: None,
) -> Validation:
    """Replay the file. Its inserts are committed, since later lines depend on them."""
    cases = validation_file.cases(path)  # Read once: it may be a pipe.
    head = list(islice(cases, _SAMPLED_LINES))
    if not head:
        raise InputError(f"{path} is empty, so there is nothing to validate. Get a fresh copy.")
    schema, statements = implementation.schema, list(implementation.statements.values())
    with database.exclusive(dsn, schema) as conn, ExitStack() as stack:
        route = pooling.choose(conn, dsn, options)
        implementation.ready(conn)
        loaded = implementation.freshness.ensure_fresh(conn, dsn, progress)
        result = Validation(route, loaded.source["synthetic"])
        _check_fit(fit.LoadedData(conn, implementation), path, head)
        client_dsn = stack.enter_context(pooling.client_dsn(dsn, route, options.clients))
        users_sql = own_queries.installed(conn, dsn, schema, options.queries, statements)
        replaced = stack.enter_context(users_sql).sql
        result.own_queries = list(replaced)
        target = Target(
            client_dsn,
            options.isolation,
            options.timeout_s,
            route,
            replaced,
            setup=implementation.setup,
        )
        sessions = stack.enter_context(closing(Sessions(target, statements)))
        writing = False
        with Steps(progress).timed("validate"):
            for case in chain(head, cases):
                statement = implementation.statements[case.operation.name]
                if not writing and not statement.read_only:
                    implementation.freshness.before_writing(conn)
                    writing = True
                result.checked[case.operation.name] += 1
                progress.advance(1)
                if difference := _replay(sessions, statement, case):
                    result.mismatches[case.operation.name] += 1
                    on_mismatch(mismatch := Mismatch(case.line, case.operation.name, difference))
                    if len(result.first_mismatches) < _MISMATCHES_KEPT:
                        result.first_mismatches.append(mismatch)
        stack.close()
        if writing:
            implementation.freshness.after_writing(conn, dsn, progress)
    return result


def _replay(sessions: Sessions, statement: Statement, case: Case) -> Difference | None:
    try:
        rows = sessions.by_access[statement.read_only].call(statement, case.arguments)
    except CallError as error:
        if error.code == CONNECTION_LOST:
            raise ServerError(f"The connection was lost at line {case.line}: {error}") from None
        return Difference(None, "outcome", "success", f"error {error.code}: {error}")
    return answers.first_difference(case.operation, case.expected, rows)


def _check_fit(data: fit.LoadedData, path: Path, head: list[Case]) -> None:
    """Refuse a file of which most facts are foreign. A few wrong ones are just mismatches."""
    added = {case.arguments[0] for case in head if case.operation.creates}
    named = {
        (mention.entity, mention.id): mention
        for case in reversed(head)
        for mention in fit.mentions(path, case.line, case.operation, case.arguments)
        if mention.id not in added
    }
    # Data sets of different sizes share most person ids, but not the dates of their messages.
    dated = {id_: when for case in head for id_, when in _dated_messages(case) if id_ not in added}
    rows = data.select("id, created_at", "message", "WHERE id = ANY (%s::bigint[])", list(dated))
    stored = {id_: epoch_ms(when) for id_, when in rows}
    for what, wrong, total in (
        ("ids that its calls name are not there", len(data.absent(named.values())), named),
        ("messages in its answers are not there", len(dated.items() - stored.items()), dated),
    ):
        if len(total) >= _ENOUGH_TO_JUDGE and wrong > len(total) / 2:
            raise InputError(
                f"{path} does not fit the loaded data: {wrong} of the first {len(total)} {what}. "
                "Use the validation file that was made for this data set, or load that one's."
            )


def _dated_messages(case: Case) -> Iterator[tuple[int, int]]:
    for row in case.expected:
        for kind in ("message", "comment"):
            id_, when = row.get(f"{kind}Id"), row.get(f"{kind}CreationDate")
            if isinstance(id_, int) and isinstance(when, int) and abs(id_) < 2**63:
                yield id_, when
