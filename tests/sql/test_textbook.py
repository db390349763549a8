"""The textbook implementation, against the naive model and against the reference answers."""

from collections import Counter
from contextlib import closing
from itertools import islice, pairwise
from types import SimpleNamespace

import psycopg
import pytest

import rowhop
from benchmarks.implementations import require_same_rows
from rowhop.engine.connections import Sessions
from rowhop.engine.session import Target
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core import database
from rowhop_core.errors import RowhopError
from rowhop_core.progress import Silent
from tests.support.graph import START, Graph, Growth, day
from tests.support.model import Model

TEXTBOOK = choose("textbook")
FLAGS = ("--implementation", "textbook")
READS = [name for name in OPERATIONS if not name.startswith("INS")]
DAYS = 120


def load(db, folder):
    rowhop.load("snb", folder, implementation="textbook", dsn=db.dsn)


def call(db, calls):
    """The rows of each (operation name, arguments), through the driver's own path."""
    target = Target(db.dsn, "serializable", 60, setup=TEXTBOOK.setup)
    with closing(Sessions(target, list(TEXTBOOK.statements.values()))) as sessions:
        return [
            sessions.by_access[statement.read_only].call(statement, arguments)
            for name, arguments in calls
            for statement in [TEXTBOOK.statements[name]]
        ]


def with_sorted_sets(name, rows):
    """The lists in IC1 and IC12 may come in any order."""
    if name not in ("IC1", "IC12"):
        return rows
    return [tuple(sorted(v) if isinstance(v, list) else v for v in row) for row in rows]


def compare(db, growth, model):
    calls = [(name, growth.read_arguments(name, DAYS)) for name in READS for _ in range(15)]
    answered = Counter()
    for (name, arguments), rows in zip(calls, call(db, calls), strict=True):
        expected = model.answer(name, arguments)
        assert with_sorted_sets(name, rows) == with_sorted_sets(name, expected), (name, arguments)
        answered[name] += bool(rows)
    return answered


def written(conn, inserts):
    """For each insert: None if it is absent, or else whether it is whole."""
    TEXTBOOK.set_up(conn)
    cursor = psycopg.RawCursor(conn)
    return [
        (cursor.execute(TEXTBOOK.look_up_insert(name), arguments).fetchone() or [None])[0]
        for name, arguments in inserts
    ]


def violations(db):
    findings = TEXTBOOK.check_consistency(db.dsn, Silent())
    return {f.name.removeprefix("snb_textbook."): f.violations for f in findings if f.violations}


@pytest.mark.any_server
@pytest.mark.parametrize(("seed", "persons", "size"), [(1, 30, 1500), (2, 120, 3000)])
def test_reads_agree_with_the_model_and_a_reset_undoes_the_inserts(
    new_database, seed, persons, size
):
    # This collation sorts the graph's names otherwise than the specification does.
    db = new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    growth = Growth(seed)

    def midnights(count, first, last):
        # Out of order and coarse, so that bounds and tie-breaks decide many answers.
        return [day(growth.random.randrange(first, last)) for _ in range(count)]

    loaded = growth.grow(midnights(size, 0, DAYS), persons)
    load(db, loaded.write(db.folder / "graph"))
    compare(db, growth, Model(loaded))

    added = growth.grow(midnights(size // 3, -40, DAYS + 200))
    assert len({name for name, _ in added.inserts}) == 8
    call(db, added.inserts)
    answered = compare(db, growth, Model(loaded, added))
    assert all(answered[name] for name in READS), answered
    assert violations(db) == {}

    with database.connect(db.dsn) as conn:
        assert set(written(conn, added.inserts)) == {True}
        db.rowhop("snb", "reset", *FLAGS)  # It fails unless the tables' checksums are the load's.
        assert set(written(conn, added.inserts)) == {None}


CHAIN = range(100, 400)
# Two persons on each rung, who know both on the next: 2 ** 30 walks from end to end.
RUNGS = [(1000 + 2 * n, 1001 + 2 * n) for n in range(31)]
INSERTS = (
    Graph()
    .person(3, languages=["en"], emails=["a@b"], tags=[1], studies=[[0, 2000]], jobs=[[10, 2001]])
    .forum(2, 3, tags=[1, 2])
    .member(2, 3, START)
    .post(20, 3, 2, START, tags=[1, 2])
    .comment(21, 1, START, post=20, tags=[1, 2])
    .comment(22, 1, START, comment=21, text="")
    .like_post(1, 20, START)
    .like_comment(1, 21, START)
    .friends(1, 3)
).inserts


@pytest.fixture(scope="module")
def small_template(new_database):
    graph = Graph().persons(1, 2, *CHAIN, *(id for rung in RUNGS for id in rung))
    graph.forum(1, 1).post(10, 1, 1, START).comment(11, 2, START, post=10)
    for one, other in pairwise(CHAIN):
        graph.friends(one, other)
    for lower, upper in pairwise(RUNGS):
        for one, other in ((one, other) for one in lower for other in upper):
            graph.friends(one, other)
    template = new_database()
    load(template, graph.write(template.folder / "graph"))
    call(template, INSERTS)
    return template


@pytest.fixture
def small(new_database, small_template):
    return new_database(f"TEMPLATE {small_template.name}")


@pytest.mark.parametrize(
    ("pair", "length", "paths"),
    [
        ((100, 399), 299, [list(CHAIN)]),
        ((1000, 1004), 2, [[1000, 1002, 1004], [1000, 1003, 1004]]),
        ((1000, 100), -1, []),
        ((2, 1), -1, []),
        ((2, 2), 0, [[2]]),
        ((7, 7), -1, []),
    ],
)
def test_the_search_for_paths_ends_without_trying_every_walk(small_template, pair, length, paths):
    found = call(small_template, [("IC13", pair), ("IC14", pair)])
    assert found == [[(length,)], [(path, 0.0) for path in paths]]


def test_a_comment_without_text_reads_as_empty_text(small_template):
    [[message], [reply]] = call(small_template, [("IS4", [22]), ("IS7", [21])])
    assert message[0] == reply[1] == ""


@pytest.mark.parametrize(
    ("fault", "damaged"),
    [
        ("UPDATE person SET last_name = 'Other' WHERE id = 3", "INS1"),
        ("DELETE FROM person_language", "INS1"),
        ("DELETE FROM person_email", "INS1"),
        ("DELETE FROM person_interest", "INS1"),
        ("DELETE FROM study_at", "INS1"),
        ("UPDATE work_at SET work_from = 2002", "INS1"),
        ("UPDATE likes SET created_at = now() WHERE message_id = 20", "INS2"),
        ("UPDATE likes SET created_at = now() WHERE message_id = 21", "INS3"),
        ("DELETE FROM forum_tag WHERE tag_id = 2", "INS4"),
        ("UPDATE membership SET joined_at = now()", "INS5"),
        ("UPDATE message SET content = NULL WHERE id = 20", "INS6"),
        ("DELETE FROM message_tag WHERE message_id = 20 AND tag_id = 2", "INS6"),
        ("UPDATE message SET parent_id = 10 WHERE id = 21", "INS7"),
        ("DELETE FROM message_tag WHERE message_id = 21 AND tag_id = 2", "INS7"),
        ("DELETE FROM knows WHERE person_id = 3", "INS8"),
    ],
)
def test_an_insert_that_is_there_in_part_is_found(small_template, fault, damaged):
    with database.connect(small_template.dsn) as conn, conn.transaction(force_rollback=True):
        assert set(written(conn, INSERTS)) == {True}
        conn.execute(fault)
        found = zip(INSERTS, written(conn, INSERTS), strict=True)
        assert [(name, whole) for (name, _), whole in found if not whole] == [(damaged, False)]


def test_each_consistency_check_finds_its_planted_fault(small):
    assert violations(small) == {}
    small.sql(
        """
        SET search_path = snb_textbook;
        DELETE FROM knows WHERE person_id = 3;
        UPDATE message SET parent_id = 22 WHERE id = 21;
        UPDATE person SET city_id = 1 WHERE id = 1;
        UPDATE message SET country_id = 11 WHERE id = 10;
        UPDATE study_at SET university_id = 10;
        UPDATE work_at SET company_id = 0
        """
    )
    assert violations(small) == {
        "friendships_both_ways": 1,
        "threads": 2,
        "persons_live_in_cities": 1,
        "messages_come_from_countries": 1,
        "studies_are_at_universities": 1,
        "jobs_are_at_companies": 1,
    }


def validate(db, file):
    result = db.json("snb", "validate", file, *FLAGS)
    return result["checked"], result["mismatches"]


def test_the_sample_validates_twice_in_a_row_and_runs(db, shared):
    load(db, shared("sample"))
    for _ in range(2):
        assert validate(db, shared("validation") / "sample.csv") == (1998, 0)
    run = db.json("snb", "run", "--operations", 800, *FLAGS)
    assert (run["status"], run["failed"]) == ("complete", 0)
    assert violations(db) == {}


def test_another_layout_validates(db, shared):
    load(db, shared("layouts") / "CsvComposite-LongDateFormatter")
    assert validate(db, shared("validation") / "layouts.csv") == (437, 0)


def test_the_first_lines_for_scale_factor_0_1_validate(db, shared):
    load(db, shared("sf0.1"))
    with (shared("validation") / "sf0.1.csv").open("rb") as lines:
        (db.folder / "first.csv").write_bytes(b"".join(islice(lines, 100)))
    assert validate(db, db.folder / "first.csv") == (100, 0)


def test_the_benchmark_does_not_take_fewer_rows_for_more_speed():
    one_pass, two_passes = SimpleNamespace(count=15, rows=40), SimpleNamespace(count=30, rows=80)
    require_same_rows("IC4", {"tuned": two_passes, "textbook": one_pass})
    with pytest.raises(RowhopError, match=r"IC4 gave different .* 2\.6 from textbook"):
        require_same_rows(
            "IC4", {"tuned": one_pass, "textbook": SimpleNamespace(count=15, rows=39)}
        )
