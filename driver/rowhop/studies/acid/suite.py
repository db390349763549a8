"""Runs the tests at a level, round after round, and judges them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from rowhop.config.models import Isolation
from rowhop.results.stored import Stored
from rowhop.studies.acid import cases
from rowhop.studies.acid.cases import CASES, Case
from rowhop.studies.acid.race import History, Race, Transaction, committed
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.progress import Progress, Steps
from rowhop_loader import bulk, replacement

Verdict: TypeAlias = Literal["pass", "inconclusive", "fail"]

LEVELS: tuple[Isolation, ...] = ("read-committed", "repeatable-read", "serializable")
SCHEMA = "rowhop_acid"
_THREADS = 8
_BEST_TO_WORST = get_args(Verdict)
_SETTINGS = {"statement_timeout": "30s"}


@dataclass
class Outcome:
    """One test at one level. Its worst round decides the verdict."""

    required: bool
    verdict: Verdict = "pass"
    detail: str | None = None
    failed_rounds: int = 0
    committed: int = 0
    aborted: int = 0

    def add(self, verdict: Verdict, detail: str | None, history: History) -> None:
        if _BEST_TO_WORST.index(verdict) > _BEST_TO_WORST.index(self.verdict):
            self.verdict, self.detail = verdict, detail
        self.failed_rounds += verdict == "fail"
        every = history.leaders + history.followers
        self.committed += len(committed(every))
        self.aborted += len(every) - len(committed(every))


class Acid(Stored):
    passed: bool
    isolation: Isolation
    """The strictest of the levels, which `tests` is for."""
    rounds: int
    tests: dict[str, Verdict]
    titles: dict[str, str]
    levels: dict[Isolation, dict[str, Outcome]]


def run(dsn: str, levels: Sequence[Isolation], rounds: int, seed: int, progress: Progress) -> Acid:
    results = {
        level: {c.name: Outcome(LEVELS.index(level) >= LEVELS.index(c.passes_from)) for c in CASES}
        for level in LEVELS
        if level in levels
    }
    with arena(dsn) as (conn, pool), Steps(progress).timed("acid", rounds * len(results)):
        for level, outcomes in results.items():
            words = level.replace("-", " ")
            for number in range(rounds):
                conn.execute_alone(f"VACUUM {SCHEMA}.person, {SCHEMA}.knows, {SCHEMA}.likes")
                for case in CASES:
                    conn.execute(f"{cases.EMPTY}; {case.graph}")
                    race = Race(words, case.leaders, case.followers, f"{seed} {number}")
                    history = race.run(pool)
                    outcomes[case.name].add(*judge(case, conn, history), history)
                progress.advance(1)
    strictest, tests = list(results.items())[-1]
    every = [outcome for outcomes in results.values() for outcome in outcomes.values()]
    return Acid(
        passed=all(outcome.verdict == "pass" for outcome in every if outcome.required),
        isolation=strictest,
        rounds=rounds,
        tests={name: outcome.verdict for name, outcome in tests.items()},
        titles=cases.TITLES,
        levels=results,
    )


@contextmanager
def arena(dsn: str) -> Iterator[tuple[Connection, bulk.ConnectionPool]]:
    """Creates empty tables; yields a connection to set them up, and a pool for the races."""
    with (
        database.exclusive(dsn, SCHEMA) as holder,
        replacement.temporary_schema(holder, dsn, SCHEMA),
        database.connect(dsn, {"search_path": SCHEMA}) as conn,
        bulk.open_pool(dsn, SCHEMA, _THREADS, **_SETTINGS) as pool,
    ):
        conn.execute(cases.TABLES)
        yield conn, pool


def judge(case: Case, conn: Connection, history: History) -> tuple[Verdict, str | None]:
    if history.errors:
        return "fail", history.errors[0]
    if anomaly := case.anomaly(Transaction(conn, 0), history):
        return "fail", anomaly
    # What a double read saw counts only if it committed; a writer's part is done either way.
    witnesses = [leader for leader in history.leaders if leader.committed or leader.seen is None]
    if case.leaders.count > 1 and not any(leader.overlapped for leader in witnesses):
        return "inconclusive", "its transactions never overlapped"
    if case.leaders.count > 1 and not committed(history.followers or history.leaders):
        return "inconclusive", "none of its transactions committed"
    return "pass", None
