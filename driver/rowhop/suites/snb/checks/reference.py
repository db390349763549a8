"""Gets the kit's own answers for the loaded data, from SQL other than that which is checked."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg

from rowhop.runner import calls
from rowhop.suites.snb import choice
from rowhop.suites.snb.checks import answers, questions
from rowhop.suites.snb.checks.scene import Question
from rowhop.suites.snb.checks.validation_file import Case
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.operations import INSERTS, OPERATIONS
from rowhop.suites.snb.tuned import Tuned
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError, RowhopError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import definitions
from rowhop_loader.manifest import Manifest
from rowhop_loader.snb import load as loading

_COPY = "answers"
"""The name, in place of an implementation's, of the copy that is loaded only to give answers."""


@dataclass(frozen=True)
class Checked:
    """The implementation under test, with fresh data. `conn` holds its lock."""

    implementation: Implementation
    conn: Connection
    dsn: str
    loaded: Manifest
    has_queries: bool


def cases(
    checked: Checked, keep: Callable[[list[Question]], Iterable[Question]], progress: Progress
) -> tuple[list[Case], str]:
    """The cases that `keep` chooses, and the name of the implementation that answered them."""
    subject = checked.implementation
    with ExitStack() as stack:
        if isinstance(subject, Tuned) and not checked.has_queries:
            name, landmarks = "textbook", subject.landmarks(checked.conn)
            judge = choice.shipped_as(name, _COPY)
            conn = stack.enter_context(_copy(judge, checked, progress))
        else:
            tuned, conn = stack.enter_context(_tuned(checked, progress))
            name, judge, landmarks = tuned.name, tuned, tuned.landmarks(conn)
        parameters = checked.loaded.source["parameters"]
        asked = list(keep(list(questions.every(landmarks, parameters and Path(parameters)))))
        with Steps(progress).timed("answer", len(asked)), conn.transaction(force_rollback=True):
            answered = list(_answered(judge, conn, asked, progress))
        # Even a write that is rolled back slows the reads of its page, and this may be a baseline.
        judge.freshness.vacuum(conn, checked.dsn)
        return answered, name


def _answered(
    judge: Implementation, conn: Connection, asked: list[Question], progress: Progress
) -> Iterator[Case]:
    line = 0
    for name, arguments, after in asked:
        operation, cursor = OPERATIONS[name], calls.execute(conn, judge.statements[name], arguments)
        rows = [] if operation.category == INSERTS else cursor.fetchall()
        expected = answers.official_form(operation, rows)
        progress.advance(1)
        if answers.has_one_order(operation, expected):
            line += 1
            yield Case(line, operation, arguments, expected, after)


@contextmanager
def _tuned(checked: Checked, progress: Progress) -> Iterator[tuple[Tuned, Connection]]:
    """The user's own load of the tuned tables if it will do, or else a copy."""
    tuned, dsn = Tuned(), checked.dsn
    with ExitStack() as stack:
        if checked.implementation.schema == tuned.schema:
            conn = checked.conn
            is_usable = _has_the_kits_routines(conn, tuned.schema, checked.loaded)
        else:
            conn = stack.enter_context(database.exclusive(dsn, tuned.schema))
            is_usable = _is_usable(tuned, conn, checked, progress)
        if is_usable:
            yield tuned, conn
            return
    copy = Tuned(f"{tuned.schema}_{_COPY}")
    with _copy(copy, checked, progress) as conn:
        yield copy, conn


@contextmanager
def _copy(judge: Implementation, checked: Checked, progress: Progress) -> Iterator[Connection]:
    """It stays in the database, so that the next validation need not load it."""
    with database.exclusive(checked.dsn, judge.schema) as conn:
        if _is_usable(judge, conn, checked, progress):
            yield conn
            return
    _load(judge, checked, progress)
    with database.exclusive(checked.dsn, judge.schema) as conn:
        judge.ready(conn)
        yield conn


def _is_usable(
    judge: Implementation, conn: Connection, checked: Checked, progress: Progress
) -> bool:
    """Two data sets that agree in all eighteen counts of rows are taken to be the same."""
    with suppress(RowhopError, psycopg.errors.InsufficientPrivilege):
        loaded = judge.ready(conn)
        is_tuned = "implementation" not in loaded.source
        if loaded.rows != checked.loaded.rows or is_tuned != isinstance(judge, Tuned):
            return False
        if is_tuned and not _has_the_kits_routines(conn, judge.schema, loaded):
            return False
        judge.freshness.ensure_fresh(conn, checked.dsn, progress)
        return True
    return False


def _has_the_kits_routines(conn: Connection, schema: str, loaded: Manifest) -> bool:
    changed = definitions.take(conn, schema).items() ^ loaded.definitions.items()
    return not any(name.startswith("routine ") for name, _ in changed)


def _load(judge: Implementation, checked: Checked, progress: Progress) -> None:
    path = Path(checked.loaded.source["path"])
    remedy = "Load the data again from where it is now, or name a validation file."
    if not path.exists():
        raise InputError(f"The kit's own answers need the data in {path}, which is gone. {remedy}")
    progress.note(f"Loading the data into schema {judge.schema}, to get the kit's own answers.")
    request = loading.LoadRequest(path, layout="plain", replace=True)
    with loading.opened(request, progress) as files:
        loaded = judge.load(checked.dsn, request, files)
    if loaded.manifest.rows != checked.loaded.rows:
        raise InputError(f"{path} no longer holds the data that was loaded from it. {remedy}")
