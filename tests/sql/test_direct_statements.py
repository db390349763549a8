"""LinkBench's direct statements: they do what the routines do, and a run knows when to use them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import numpy as np
import pytest
from psycopg.conninfo import make_conninfo

from rowhop.engine.connections import Sessions
from rowhop.engine.session import CallError, Target
from rowhop.runner import calls
from rowhop.studies import consistency
from rowhop.suites.linkbench import calling
from rowhop.suites.linkbench.workload.statements import LATEST, STATEMENTS
from rowhop_core import database
from rowhop_core.errors import InputError
from rowhop_core.progress import Silent
from rowhop_loader import manifest
from rowhop_loader.linkbench.graph import FIRST_LINK_TYPE as TYPE
from rowhop_loader.linkbench.hashing import partition_of

pytestmark = pytest.mark.any_server

CONTENTS = (
    "SELECT * FROM linkbench.linktable",
    "SELECT id, link_type, count, version, time > 1.7e12 FROM linkbench.counttable",
    "SELECT * FROM linkbench.nodetable",
)


def chosen(db, wanted=None, has_queries=False):
    with database.connect(db.dsn) as conn:
        loaded = manifest.require(conn, "linkbench")
        return calling.choose(conn, loaded, wanted, has_queries=has_queries)


def sessions_of(db, way, level="serializable"):
    dsn = make_conninfo(db.dsn, options="-c synchronous_commit=off")
    return closing(Sessions(Target(dsn, level, 60, setup=way.setup), [*way.statements.values()]))


def send(sessions, way, name, arguments):
    statement = way.statement_for(name, arguments)
    return sessions.by_access[statement.read_only].call(statement, arguments)


def random_requests(seed, count):
    random = Random(seed)
    for time in range(count):  # No two links have the same, so a list has one order.
        node, data = random.randrange(1, 9), random.randbytes(random.randrange(4))
        key, id2 = (node, TYPE + random.randrange(2)), random.randrange(1, 9)
        bounds = random.choice([(0, LATEST, 0), (time // 2, time, 1)])
        yield random.choices(
            [
                ("ADD_LINK", (*key, id2, data, time)),
                ("UPDATE_LINK", (*key, id2, data, time)),
                ("DELETE_LINK", (*key, id2)),
                ("COUNT_LINK", key),
                ("MULTIGET_LINK", (*key, random.choices(range(9), k=4))),
                ("GET_LINKS_LIST", (*key, *bounds)),
                ("GET_NODE", (node,)),
                ("UPDATE_NODE", (node, data, time)),
                ("ADD_NODE", (data, time)),
                ("DELETE_NODE", (node,)),
            ],
            [20] * 8 + [1, 1],
        )[0]


@pytest.mark.parametrize("load", [{"partitions": 5}, {"layout": "plain"}])
def test_random_requests_have_the_results_and_effects_of_the_routines(db, load):
    def outcome(wanted):
        db.load_linkbench(graph={"nodes": 6, "max_degree": 5}, replace=True, **load)
        way, answers = chosen(db, wanted), []
        with sessions_of(db, way) as sessions:
            for name, arguments in random_requests(1, 2000):
                rows = send(sessions, way, name, arguments)
                if name in ("UPDATE_NODE", "DELETE_NODE"):
                    rows = rows or [(False,)]
                answers.append(sorted(rows) if name == "MULTIGET_LINK" else rows)
        return answers, [sorted(db.sql(query)) for query in CONTENTS]

    assert outcome("direct") == outcome("routines")


@pytest.mark.parametrize("level", ["read-committed", "repeatable-read", "serializable"])
def test_the_count_stays_right_when_writers_fight_over_a_few_links(db, level):
    db.load_linkbench(graph={"nodes": 1, "max_degree": 2}, partitions=2)
    # A pause within each write makes overlaps common.
    db.sql(
        "CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_sleep(0.001); RETURN NULL; END';"
        " CREATE TRIGGER pause AFTER INSERT OR UPDATE ON linkbench.linktable"
        " FOR EACH ROW EXECUTE FUNCTION pause()"
    )
    way = chosen(db, "direct")

    def fight(seed):
        random, done = Random(seed), 0
        with sessions_of(db, way, level) as sessions:
            for number in range(150):
                key = (1, TYPE, number // 5 + random.randrange(2))
                name = random.choice(["ADD_LINK", "UPDATE_LINK", "DELETE_LINK"])
                try:
                    send(sessions, way, name, key if name == "DELETE_LINK" else (*key, b"", 1))
                    done += 1
                except CallError as error:
                    if error.code != "40001" or level == "read-committed":
                        raise
        return done

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(fight, range(6))) > 100
    assert [f for f in consistency.check(db.dsn, Silent()) if f.violations] == []


def test_no_statement_reads_a_whole_long_list(db):
    db.load_linkbench(graph={"nodes": 20_000, "max_degree": 100_000})
    [(hub,)] = db.sql("SELECT id FROM linkbench.counttable ORDER BY count DESC LIMIT 1")
    way, link = chosen(db), (hub, TYPE, hub + 30_000)
    read = (
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class"
        " WHERE relnamespace = 'linkbench'::regnamespace"
    )
    with database.connect(db.dsn, way.setup.settings) as conn, conn.transaction():
        for name, arguments in [
            ("GET_LINKS_LIST", (hub, TYPE, 0, LATEST, 0)),
            ("MULTIGET_LINK", (hub, TYPE, [hub, hub + 40_000, 0])),
            *[("DELETE_LINK", link)] * 2,
            *[("UPDATE_LINK", (*link, b"", 1))] * 2,
        ]:
            assert calls.execute(conn, way.statement_for(name, arguments), arguments).rowcount
        assert 10_000 < database.scalar(conn, read) < 10_100


@pytest.mark.parametrize("partitions", [1, 2, 3, 7, 16, 100, 1024])
def test_the_driver_picks_the_partition_that_postgres_does(db, partitions):
    db.sql("CREATE TABLE keyed (id bigint) PARTITION BY HASH (id)")
    ids = np.outer([1, 18446744073709551], np.arange(-500, 501)).ravel()
    wrong = (
        "SELECT count(*) FROM unnest(%s::bigint[], %s::integer[]) AS one (id, part)"
        f" WHERE NOT satisfies_hash_partition('keyed'::regclass, {partitions}, part, id)"
    )
    assert db.value(wrong, ids.tolist(), partition_of(ids, partitions).tolist()) == 0
    shifted = partition_of(ids + 1, partitions).tolist()
    assert db.value(wrong, ids.tolist(), shifted) >= 500 * (partitions > 1)


SWAP = "; ".join(
    f"ALTER TABLE linkbench.nodetable_{old} RENAME TO nodetable_{new}"
    for old, new in [("h0", "x"), ("h1", "h0"), ("x", "h1")]
)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("ALTER FUNCTION linkbench.get_node SET work_mem = '1MB'", "routine get_node has been"),
        ("ALTER TABLE linkbench.linktable ENABLE ROW LEVEL SECURITY", "linktable has a policy"),
        (SWAP, "not partitioned as the load left them"),
        ("ALTER TABLE linkbench.counttable DETACH PARTITION linkbench.counttable_h1", "not partit"),
    ],
)
def test_a_change_that_direct_statements_would_miss_brings_the_routines(db, change, reason):
    db.load_linkbench(graph={"nodes": 10}, partitions=2)
    db.sql("CREATE INDEX ON linkbench.linktable (id2)")
    assert (chosen(db).name, chosen(db, has_queries=True).name) == ("direct", "routines")
    db.sql(change)
    way = chosen(db)
    assert way.statements == STATEMENTS
    assert reason in way.warnings[0]
    with pytest.raises(InputError, match=reason):
        chosen(db, "direct")


def test_the_record_has_the_way_and_a_comparison_notices(db):
    db.load_linkbench(partitions=8)
    run = ("linkbench", "run", "--requests", 500, "--only", "reads", "--out")
    direct = db.json(*run, "a")
    assert direct["linkbench"]["calls"] == "direct"
    slowest = [call["sql"] for call in direct["slowest"] if call["operation"] == "GET_NODE"]
    assert slowest
    assert all(db.sql(text.rpartition("; ")[2]) for text in slowest)  # On the right partition.
    assert db.json(*run, "b", "--calls", "routines")["linkbench"]["calls"] == "routines"
    compared = " ".join(db.rowhop("compare", "a", "b").stdout.split())
    assert "linkbench.calls" in compared
    assert "give them all --calls routines" in compared
