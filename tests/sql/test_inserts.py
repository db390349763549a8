"""Each insert is atomic, refuses duplicates and missing parents, and holds up under concurrency."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from rowhop.engine.session import CallError
from rowhop.studies import consistency
from rowhop_core import database
from rowhop_core.progress import Silent
from rowhop_loader.snb import reset
from tests.support.database import wait_until, with_placeholders
from tests.support.graph import Graph, day

pytestmark = pytest.mark.any_server

DUPLICATE, MISSING, INVALID = "23505", "23503", "22023"
AT = day(700)


def base():
    graph = Graph().persons(1, 2, 3).friends(1, 2).forum(5, 1).member(5, 2, day(1))
    graph.post(10, 1, 5, day(1)).comment(11, 2, day(400), post=10).post(12, 1, 5, day(900))
    return graph.like_post(2, 10, day(2)).like_comment(1, 11, day(401))


@pytest.fixture(scope="module", params=["partitioned", "plain"])
def unchanged(request, new_database):
    return new_database().load_graph(base(), layout=request.param)


@pytest.mark.parametrize(
    ("graph", "code"),
    [
        (Graph().person(1), DUPLICATE),
        (Graph().person(4, city=404), MISSING),
        (Graph().person(4, city=1), MISSING),
        (Graph().person(4, tags=[1, 404]), MISSING),
        (Graph().person(4, studies=[[10, 2000]]), MISSING),
        (Graph().person(4, studies=[[0, 2000]], jobs=[[404, 2000]]), MISSING),
        (Graph().person(4, jobs=[10, 2000]), INVALID),
        (Graph().like_post(2, 10, AT), DUPLICATE),
        (Graph().like_post(404, 10, AT), MISSING),
        (Graph().like_post(3, 11, AT), MISSING),
        (Graph().like_comment(1, 11, AT), DUPLICATE),
        (Graph().like_comment(404, 11, AT), MISSING),
        (Graph().like_comment(3, 10, AT), MISSING),
        (Graph().forum(5, 2), DUPLICATE),
        (Graph().forum(6, 404), MISSING),
        (Graph().forum(6, 1, tags=[404]), MISSING),
        (Graph().member(5, 2, AT), DUPLICATE),
        (Graph().member(404, 2, AT), MISSING),
        (Graph().member(5, 404, AT), MISSING),
        (Graph().member(5, 3, None), "23502"),
        (Graph().post(10, 2, 5, AT), DUPLICATE),
        (Graph().post(11, 2, 5, day(9999)), DUPLICATE),
        (Graph().post(20, 404, 5, AT), MISSING),
        (Graph().post(20, 1, 404, AT), MISSING),
        (Graph().post(20, 1, 5, AT, country=11), MISSING),
        (Graph().post(20, 1, 5, AT, tags=[1, None]), MISSING),
        (Graph().comment(10, 1, AT, post=12), DUPLICATE),
        (Graph().comment(20, 404, AT, post=10), MISSING),
        (Graph().comment(20, 1, AT, post=11), MISSING),
        (Graph().comment(20, 1, AT, comment=10), MISSING),
        (Graph().comment(20, 1, AT, comment=20), MISSING),
        (Graph().comment(20, 1, AT, post=10, country=404), MISSING),
        (Graph().comment(20, 1, AT, post=10, tags=[404]), MISSING),
        (Graph().comment(20, 1, AT), INVALID),
        (Graph().comment(20, 1, AT, post=10, comment=11), INVALID),
        (Graph().friends(1, 2), DUPLICATE),
        (Graph().friends(2, 1), DUPLICATE),
        (Graph().friends(1, 404), MISSING),
        (Graph().friends(3, 3), "23514"),
    ],
    ids=lambda value: value if isinstance(value, str) else value.inserts[0][0],
)
def test_a_bad_insert_is_refused_and_leaves_nothing(unchanged, graph, code):
    with pytest.raises(CallError) as raised:
        unchanged.calls(graph.inserts)
    assert raised.value.code == code
    with database.connect(unchanged.dsn) as conn:
        reset.freshness().ensure_fresh(
            conn, unchanged.dsn, Silent()
        )  # Raises if any row has changed.


def test_empty_text_is_stored_as_null_and_repeated_tags_count_once(db):
    db.load_graph(base()).calls(Graph().post(20, 1, 5, AT, text="", tags=[3, 1, 3]).inserts)
    stored = db.sql("SELECT content, language, tag_ids FROM snb.message WHERE id = 20")
    assert stored == [(None, None, [1, 3])]


def race(db, level, first, second):
    """Start `second` while `first` is uncommitted; return the SQLSTATE that it ends with."""
    with db.connect() as one, db.connect() as other, ThreadPoolExecutor(1) as pool:
        for conn in (one, other):
            conn.execute(f"SET default_transaction_isolation = '{level}'")
        with one.transaction():
            one.execute(with_placeholders(first[0]), first[1])
            later = pool.submit(other.execute, with_placeholders(second[0]), second[1])
            wait_until(lambda: later.done() or db.sessions("wait_event_type = 'Lock'"))
        error = later.exception()
        if isinstance(error, psycopg.errors.SerializationFailure):
            error = pool.submit(other.execute, with_placeholders(second[0]), second[1]).exception()
        return error and error.sqlstate


@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
def test_concurrent_inserts_keep_derived_data_right_at_every_level(db, level):
    db.load_graph(base().forum(6, 1).forum(7, 1).persons(4, 8, 9))
    join_then_post = Graph().member(6, 2, AT).post(20, 2, 6, AT)
    post_then_join = Graph().post(21, 2, 7, AT).member(7, 2, AT)
    two_posts = Graph().post(22, 2, 7, AT).post(23, 2, 7, AT)
    first_friends = Graph().friends(4, 8).friends(9, 4)
    for graph in (join_then_post, post_then_join, two_posts, first_friends):
        assert race(db, level, *graph.inserts) is None
    one_id_in_two_partitions = Graph().post(30, 1, 5, day(1)).comment(30, 3, day(900), post=10)
    one_friendship = Graph().friends(2, 3).friends(3, 2)
    for graph in (one_id_in_two_partitions, one_friendship):
        assert race(db, level, *graph.inserts) == DUPLICATE
    assert db.call("IC5", 1, day(2)) == [("Forum 7", 3), ("Forum 6", 1)]
    assert [f for f in consistency.check(db.dsn, Silent()) if f.violations] == []


def test_a_friendship_written_without_the_routine_keeps_its_derived_data(db):
    db.load_graph(base())
    add = "INSERT INTO snb.knows VALUES (1, 3, now()), (3, 1, now()) ON CONFLICT DO NOTHING"
    db.sql(add)
    db.sql(add)
    assert db.call("IS3", 3)[0][:3] == (1, *db.call("IS1", 1)[0][:2])
    assert db.call("IC13", 2, 3) == [(2,)]
    db.sql("DELETE FROM snb.knows WHERE 3 IN (person_id, friend_id)")
    assert db.call("IC13", 2, 3) == [(-1,)]
    assert [f for f in consistency.check(db.dsn, Silent()) if f.violations] == []


def test_a_list_of_friends_may_outgrow_its_page_and_be_reset(db):
    graph, added = Graph().persons(*range(1, 1201)), Graph()
    for friend in range(2, 1201):
        (added if friend % 5 == 0 else graph).friends(1, friend)
    db.load_graph(graph).calls(added.inserts)
    assert len(db.call("IS3", 1)) == 1199
    assert db.call("IC13", 1200, 5) == [(2,)]
    assert db.json("snb", "reset")["removed"]["knows"] == 2 * 240
    assert db.call("IC13", 1200, 5) == [(-1,)]


def test_rows_that_a_dump_restores_keep_the_derived_data_that_they_bring(db):
    db.load_graph(base())
    db.sql(
        "CREATE TEMP TABLE friendships AS TABLE snb.knows; CREATE TEMP TABLE persons AS"
        " SELECT id, first_name FROM snb.person; TRUNCATE snb.knows;"
        " UPDATE snb.person SET first_name = 'not yet restored';"
        " INSERT INTO snb.knows TABLE friendships;"
        " UPDATE snb.person SET first_name = p.first_name FROM persons AS p WHERE p.id = person.id"
    )
    assert [f for f in consistency.check(db.dsn, Silent()) if f.violations] == []
