"""Each test: its graph, its transactions, and what counts as an anomaly."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psycopg

from rowhop.config.models import Isolation
from rowhop.studies.acid.race import History, Role, Transaction, committed

TABLES = """
CREATE TABLE person (
    id integer PRIMARY KEY,
    name text,
    emails text[] NOT NULL DEFAULT '{}',
    version integer NOT NULL DEFAULT 1,
    history integer[] NOT NULL DEFAULT '{}',
    friends integer NOT NULL DEFAULT 0,
    value integer
);
CREATE TABLE knows (person_id integer, friend_id integer, history integer[] NOT NULL DEFAULT '{}');
CREATE TABLE likes (person_id integer, post_id integer);
ALTER TABLE knows REPLICA IDENTITY FULL;
ALTER TABLE likes REPLICA IDENTITY FULL
"""
EMPTY = "DELETE FROM person; DELETE FROM knows; DELETE FROM likes"

_NAMED = "INSERT INTO person (id, name, emails) VALUES (1, 'Alice', '{a}'), (2, 'Bob', '{b,c}')"
_ONE = "INSERT INTO person (id) VALUES (1)"
_TWO = "INSERT INTO person (id, version) VALUES (1, 0), (2, 0); INSERT INTO knows VALUES (1, 2)"
_CYCLE = """INSERT INTO person (id) SELECT generate_series(1, 4);
    INSERT INTO knows SELECT n, n % 4 + 1 FROM generate_series(1, 4) AS n"""
_PAIRS = "INSERT INTO person (id, value) SELECT n, 80 - n % 2 * 10 FROM generate_series(1, 20) AS n"
_VERSION = "SELECT version FROM person WHERE id = 1"
_AROUND = """SELECT p.id, p.version FROM knows AS a
    JOIN knows AS b ON b.person_id = a.friend_id
    JOIN knows AS c ON c.person_id = b.friend_id
    JOIN person AS p ON p.id IN (a.person_id, a.friend_id, b.friend_id, c.friend_id)
    WHERE a.person_id = %s"""


@dataclass(frozen=True)
class Case:
    name: str
    graph: str
    leaders: Role
    followers: Role | None
    anomaly: Callable[[Transaction, History], str | None]
    """Describes the first anomaly, if there is one. It may read the final state."""
    passes_from: Isolation = "read-committed"
    """The weakest of PostgreSQL's levels that must pass."""


def _add_and_commit(t: Transaction) -> None:
    t.run("UPDATE person SET emails = emails || '{d}' WHERE id = 1")
    t.run("INSERT INTO person (id) VALUES (3)")
    t.run("INSERT INTO knows VALUES (1, 3)")


def _add_and_roll_back(t: Transaction) -> None:
    t.run("UPDATE person SET emails = emails || '{d}' WHERE id = 1")
    t.run("INSERT INTO knows VALUES (1, 2)")
    with suppress(psycopg.errors.UniqueViolation):
        t.run("INSERT INTO person (id) VALUES (2)")
    raise psycopg.Rollback


def _tally_is(*wanted: int) -> Callable[[Transaction, History], str | None]:
    def anomaly(t: Transaction, _: History) -> str | None:
        [counts] = t.run(
            "SELECT count(*), count(name), sum(cardinality(emails)), (SELECT count(*) FROM knows)"
            " FROM person"
        )
        wrong = f"persons, names, e-mails and edges are {counts}, not {wanted}"
        return None if counts == wanted else wrong

    return anomaly


def _append_everywhere(t: Transaction) -> None:
    t.meet()
    for rows in ("person SET {} WHERE id = 1", "person SET {} WHERE id = 2", "knows SET {}"):
        t.run("UPDATE " + rows.format("history = history || %s::integer"), t.number)


def _orders_differ(t: Transaction, _: History) -> str | None:
    rows = t.run("SELECT history FROM person UNION ALL SELECT history FROM knows")
    lists = [numbers for (numbers,) in rows]
    common = set.intersection(*map(set, lists))
    orders = {tuple(number for number in numbers if number in common) for numbers in lists}
    return "the three version histories are in different orders" if len(orders) > 1 else None


def _read_version(t: Transaction) -> object:
    return t.run(_VERSION)[0][0]


def _write_and_abort(t: Transaction) -> None:
    t.run("UPDATE person SET version = 2 WHERE id = 1")
    t.pause()
    raise psycopg.Rollback


def _write_even_then_odd(t: Transaction) -> None:
    t.run("UPDATE person SET version = 0 WHERE id = 1")
    t.pause()
    t.run("UPDATE person SET version = 1 WHERE id = 1")


def _dirty_read(_: Transaction, history: History) -> str | None:
    wrong = [reader.seen for reader in committed(history.followers) if reader.seen != 1]
    return f"a reader saw version {wrong[0]}, which no transaction left" if wrong else None


def _write_one_read_other(t: Transaction) -> object:
    person = t.number if t.number <= 2 else t.random.choice((1, 2))
    t.run("UPDATE person SET version = %s WHERE id = %s", t.number, person)
    t.meet()
    return t.run("SELECT version FROM person WHERE id = %s", 3 - person)[0][0]


def _circular_flow(_: Transaction, history: History) -> str | None:
    seen = {leader.number: leader.seen for leader in committed(history.leaders)}
    for number, other in seen.items():
        if other and other not in seen:
            return f"transaction {number} read the write of {other}, which was aborted"
        if other and seen[other] == number:
            return f"transactions {number} and {other} each read the other's write"
    return None


def _twice(query: str, *arguments: object) -> Callable[[Transaction], object]:
    def body(t: Transaction) -> tuple[list[int], list[int]]:
        first = [row[-1] for row in t.run(query, *arguments)]
        t.pause()
        return first, [row[-1] for row in t.run(query, *arguments)]

    return body


def _reads_where(wrong: Callable[[list[int], list[int]], bool]) -> Callable[..., str | None]:
    def anomaly(_: Transaction, history: History) -> str | None:
        pairs = (reader.seen for reader in committed(history.leaders))
        return next((f"one transaction read {a}, then {b}" for a, b in pairs if wrong(a, b)), None)

    return anomaly


def _increment(t: Transaction) -> None:
    t.run("UPDATE person SET version = version + 1 WHERE id = 1")


def _like(t: Transaction) -> None:
    t.run("INSERT INTO likes VALUES (1, 1)")


def _increment_cycle(t: Transaction) -> None:
    for person, _ in t.run(_AROUND, t.random.randint(1, 4)):
        t.run("UPDATE person SET version = version + 1 WHERE id = %s", person)


def _befriend(t: Transaction) -> None:
    t.run("INSERT INTO person (id) VALUES (%s)", t.number + 1)
    t.run("INSERT INTO knows VALUES (1, %s)", t.number + 1)


def _count_in_place(t: Transaction) -> None:
    _befriend(t)
    t.meet()
    t.run("UPDATE person SET friends = friends + 1 WHERE id = 1")


def _read_then_count(t: Transaction) -> None:
    _befriend(t)
    [(friends,)] = t.run("SELECT friends FROM person WHERE id = 1")
    t.meet()
    t.run("UPDATE person SET friends = %s WHERE id = 1", friends + 1)


def _update_lost(t: Transaction, history: History) -> str | None:
    [(counter, edges)] = t.run(
        "SELECT friends, (SELECT count(*) FROM knows) FROM person WHERE id = 1"
    )
    commits = len(committed(history.leaders))
    if counter == edges == commits:
        return None
    return f"{commits} commits left a counter of {counter} and {edges} edges"


def _withdraw(t: Transaction) -> None:
    person = t.number if t.number <= 2 else t.random.randint(1, 20)
    odd = person - 1 + person % 2
    [(total,)] = t.run("SELECT sum(value) FROM person WHERE id IN (%s, %s)", odd, odd + 1)
    t.meet()
    if total >= 100:
        t.run("UPDATE person SET value = value - 100 WHERE id = %s", person)


def _overdrawn(t: Transaction, _: History) -> str | None:
    # Pairing every id with the next, as the specification does, would raise false alarms.
    rows = t.run(
        "SELECT min(id), sum(value) FROM person GROUP BY (id + 1) / 2 HAVING sum(value) <= 0"
    )
    return f"persons {rows[0][0]} and {rows[0][0] + 1} hold {rows[0][1]} together" if rows else None


_DIFFER = _reads_where(lambda first, second: first != second)
_GOES_BACK = _reads_where(lambda first, second: max(first) > min(second))
_MIXED = _reads_where(lambda first, second: len({*first, *second}) > 1)
_READ_CYCLE = _twice(_AROUND, 1)
_COUNT_LIKES = _twice("SELECT count(*) FROM likes WHERE post_id = 1")
_SNAPSHOT: Isolation = "repeatable-read"

CASES = (
    Case("Atomicity-C", _NAMED, Role(_add_and_commit, 1, 1), None, _tally_is(3, 2, 4, 1)),
    Case("Atomicity-RB", _NAMED, Role(_add_and_roll_back, 1, 1), None, _tally_is(2, 2, 3, 0)),
    Case("G0", _TWO, Role(_append_everywhere, 200, 8), None, _orders_differ),
    Case("G1a", _ONE, Role(_write_and_abort, 5), Role(_read_version, 5), _dirty_read),
    Case("G1b", _ONE, Role(_write_even_then_odd, 10), Role(_read_version, 100), _dirty_read),
    Case("G1c", _TWO, Role(_write_one_read_other, 100, 8), None, _circular_flow),
    Case("IMP", _ONE, Role(_twice(_VERSION), 10), Role(_increment, 10), _DIFFER, _SNAPSHOT),
    Case("PMP", _ONE, Role(_COUNT_LIKES, 10), Role(_like, 10), _DIFFER, _SNAPSHOT),
    Case("OTV", _CYCLE, Role(_READ_CYCLE, 50, 7), Role(_increment_cycle, 100, 1), _GOES_BACK),
    Case("FR", _CYCLE, Role(_READ_CYCLE, 100, 7), Role(_increment_cycle, 1, 1), _MIXED, _SNAPSHOT),
    Case("LU", _ONE, Role(_count_in_place, 200, 8), None, _update_lost),
    Case("LU-RW", _ONE, Role(_read_then_count, 200, 8), None, _update_lost, _SNAPSHOT),
    Case("WS", _PAIRS, Role(_withdraw, 50, 8), None, _overdrawn, "serializable"),
)
TITLES = {
    "Atomicity-C": "commit",
    "Atomicity-RB": "rollback",
    "G0": "dirty write",
    "G1a": "aborted read",
    "G1b": "intermediate read",
    "G1c": "circular information flow",
    "IMP": "item-many-preceders",
    "PMP": "predicate-many-preceders",
    "OTV": "observed transaction vanishes",
    "FR": "fractured read",
    "LU": "lost update, in one statement",
    "LU-RW": "lost update, read and then write",
    "WS": "write skew",
}
