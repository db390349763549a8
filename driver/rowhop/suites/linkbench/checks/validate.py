"""Holds the requests to the model: what each returns, and what each write leaves in the tables."""

from collections import Counter
from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

import psycopg
from psycopg.types.numeric import Int4, Int8

from rowhop.engine.contract import Rows, Statement
from rowhop.runner import calls, validated
from rowhop.suites.linkbench.checks import answers, cases, model
from rowhop.suites.linkbench.checks.answers import Difference
from rowhop.suites.linkbench.checks.cases import Case, Story
from rowhop.suites.linkbench.checks.model import Part
from rowhop.suites.linkbench.checks.rehearsal import Rehearsal
from rowhop.suites.linkbench.workload.statements import STATEMENTS
from rowhop_core import database
from rowhop_core.progress import Progress, Steps
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.load import SCHEMA

_SENT_AS: dict[str, Callable[..., object]] = {
    "int4": Int4,
    "int8": Int8,
    "int8[]": lambda ids: [*map(Int8, ids)],
    "bytea": bytes,
    "bool": bool,
}


class Mismatch(NamedTuple):
    case: Case
    difference: Difference
    sent: Statement
    """The case's statement, or the direct one that ran in its place."""

    @property
    def call(self) -> str:
        return calls.as_sql(self.sent, self.case.arguments)


@dataclass
class Validation:
    checked: Counter[str] = field(default_factory=Counter)
    mismatches: list[Mismatch] = field(default_factory=list)

    @property
    def failed(self) -> Counter[str]:
        return Counter(mismatch.case.operation for mismatch in self.mismatches)


def validate(
    rehearsal: Rehearsal, operations: Collection[str], timeout_s: float, progress: Progress
) -> Validation:
    """Only these operations are called. The model makes the other writes that the cases need."""
    conn, trial = rehearsal.conn, _Trial(rehearsal, set(operations), timeout_s)
    stories = cases.stories(conn, GraphSpec.from_json(rehearsal.loaded.recipe))
    total = sum(len(story.cases) for story in stories)
    with Steps(progress).timed("validate", total), rehearsal.rolled_back():
        for story in stories:
            with conn.transaction(force_rollback=True):
                if story.preparation:
                    conn.execute(story.preparation)
                for case in story.cases:
                    trial.check(case, story)
                    progress.advance(1)
    result, checksums = trial.result, rehearsal.own.operation_checksums
    if checksums:
        passed = result.checked.keys() - result.failed.keys()
        validated.remember(conn, SCHEMA, checksums, passed, result.failed)
    return result


class _Trial:
    def __init__(self, rehearsal: Rehearsal, operations: set[str], timeout_s: float) -> None:
        self._rehearsal, self._conn = rehearsal, rehearsal.conn
        self._operations, self._timeout_ms = operations, max(1, round(1000 * timeout_s))
        self.result = Validation()

    def check(self, case: Case, story: Story) -> None:
        if case.statement.read_only:
            self._passes(case, lambda rows: self._read_differs(case, rows))
            return
        before = model.read_part(self._conn, story.ids, story.link_types)
        after = deepcopy(before)
        if case.operation == "ADD_NODE":
            last_id = database.scalar(self._conn, "SELECT max(id) FROM linkbench.nodetable") or 0
            self._passes(case, lambda rows: self._add_differs(case, story, after, last_id, rows))
            return
        met_row = after.apply(case.operation, case.arguments)
        if not self._passes(case, lambda rows: self._write_differs(story, after, met_row, rows)):
            # The cases that follow get the right rows, so that one fault is blamed on one request.
            model.store(self._conn, before, after)

    def _passes(self, case: Case, differs: Callable[[Rows], Difference | None]) -> bool:
        """Makes the call, if its operation is chosen. Only a call that passes leaves its writes."""
        statement, rehearsal = case.statement, self._rehearsal
        if statement is STATEMENTS[case.operation]:
            statement = rehearsal.way.statement_for(case.operation, case.arguments)
            text: str | None = rehearsal.sql(case.operation, case.arguments)
        else:
            text = rehearsal.routine_sql(statement)
        if case.operation not in self._operations or text is None:
            return False
        self.result.checked[case.operation] += 1
        try:
            with self._conn.transaction():
                difference = differs(self._call(case, text))
                if difference or statement.read_only:
                    raise psycopg.Rollback
        except psycopg.DatabaseError as error:
            if self._conn.closed:
                raise
            difference = Difference(None, "error", "none", error.diag.message_primary)
            if isinstance(error, psycopg.errors.QueryCanceled):
                self._operations.remove(case.operation)  # Each further call could take as long.
        if difference:
            self.result.mismatches.append(Mismatch(case, difference, statement))
        return not difference

    def _call(self, case: Case, text: str) -> Rows:
        statement = case.statement
        self._conn.execute(f"SET LOCAL statement_timeout = {self._timeout_ms}")
        if statement.read_only:
            self._conn.execute("SET LOCAL transaction_read_only = on")
        typed = zip(statement.parameter_types, case.arguments, strict=True)
        values = [_SENT_AS[kind](value) for kind, value in typed]
        rows = psycopg.RawCursor(self._conn).execute(text, values)
        self._conn.execute("SET LOCAL statement_timeout = 0")
        return rows.fetchall()

    def _read_differs(self, case: Case, rows: Rows) -> Difference | None:
        return next(answers.of_read(self._conn, case.operation, case.arguments, rows), None)

    def _write_differs(
        self, story: Story, after: Part, met_row: bool, rows: Rows
    ) -> Difference | None:
        left = model.read_part(self._conn, story.ids, story.link_types)
        if difference := next(answers.of_tables(after, left), None):
            return difference
        # As in a run, no row or a null counts as false, so `RETURNING true` will do.
        said = bool(rows) and rows[0][0] is True
        return None if said == met_row else Difference(None, "result", met_row, said)

    def _add_differs(
        self, case: Case, story: Story, after: Part, last_id: int, rows: Rows
    ) -> Difference | None:
        new_id = rows[0][0] if rows else None
        if len(rows) != 1:
            return Difference(None, "number of rows", 1, len(rows))
        if new_id is None or new_id <= last_id:
            return Difference(None, "result", f"a new id, above {last_id}", new_id)
        after.add_node(new_id, *case.arguments)
        left = model.read_part(self._conn, story.ids, story.link_types)
        # Only its row: links may have led to the new id before it was a node.
        left.nodes |= model.read_part(self._conn, [new_id], ()).nodes
        return next(answers.of_tables(after, left), None)
