"""The ten routines: random request sequences against a naive model, and under concurrency."""

import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowhop.studies import consistency
from rowhop_core.progress import Silent
from rowhop_loader.linkbench.graph import FIRST_LINK_TYPE as TYPE

pytestmark = pytest.mark.any_server


class Model:
    """The three tables as dictionaries. Each method gives the rows that its routine should."""

    def __init__(self, conn):
        self.links = {(r[0], r[2], r[1]): r for r in conn.execute("TABLE linkbench.linktable")}
        self.nodes = {row[0]: row for row in conn.execute("TABLE linkbench.nodetable")}
        self.count_versions = {
            row[:2]: row[4] for row in conn.execute("TABLE linkbench.counttable")
        }

    def _changing(self, key, row):
        before = self.count_link(*key[:2])
        existed = self.links.pop(key, None) is not None
        if row:
            self.links[key] = row
        if self.count_link(*key[:2]) != before:
            self.count_versions[key[:2]] = self.count_versions.get(key[:2], -1) + 1
        return [(existed,)]

    def add_link(self, id1, link_type, id2, data, time, version, visibility):
        row = (id1, id2, link_type, visibility, data, time, version)
        return self._changing((id1, link_type, id2), row)

    update_link = add_link

    def delete_link(self, id1, link_type, id2, expunge):
        row = self.links.get((id1, link_type, id2))
        hidden = (*row[:3], 0, *row[4:]) if row and not expunge else None
        return self._changing((id1, link_type, id2), hidden)

    def count_link(self, id1, link_type):
        return [(len(self.get_links_list(id1, link_type, 0, 2**63, 0, 10**6)),)]

    def multiget_link(self, id1, link_type, id2s):
        return [
            row for key, row in self.links.items() if key[:2] == (id1, link_type) and key[2] in id2s
        ]

    def get_links_list(self, id1, link_type, low, high, offset, limit):
        rows = [r for key, r in self.links.items() if key[:2] == (id1, link_type) and r[3] == 1]
        rows = sorted((row for row in rows if low <= row[5] <= high), key=lambda row: -row[5])
        return rows[offset : offset + limit]

    def get_node(self, id, type):
        return [row for row in self.nodes.values() if row[:2] == (id, type)]

    def update_node(self, id, data, time, version, type):
        if found := bool(self.get_node(id, type)):
            self.nodes[id] = (id, type, version, time, data)
        return [(found,)]

    def delete_node(self, id, type):
        if found := bool(self.get_node(id, type)):
            del self.nodes[id]
        return [(found,)]


ids, types = st.integers(1, 3), st.sampled_from([TYPE, TYPE + 1])
data, times, small = st.binary(max_size=5), st.integers(0, 6), st.integers(0, 3)
node_types = st.sampled_from([2048, 2048, 7])
link = (ids, types, ids, data, times, small, st.sampled_from([1, 1, 0]))
ARGUMENTS = {
    "add_link": link,
    "update_link": link,
    "delete_link": (ids, types, ids, st.booleans()),
    "count_link": (ids, types),
    "multiget_link": (ids, types, st.lists(st.integers(0, 5), max_size=5)),
    "get_links_list": (ids, types, small, times | st.just(2**63 - 1), small, st.integers(0, 9)),
    "add_node": (data, times, small, node_types),
    "get_node": (ids, node_types),
    "update_node": (ids, data, times, small, node_types),
    "delete_node": (ids, node_types),
}
requests = st.one_of(st.tuples(st.just(name), st.tuples(*own)) for name, own in ARGUMENTS.items())


def call(conn, name, *arguments):
    query = f"SELECT * FROM linkbench.{name}({', '.join(['%s'] * len(arguments))})"
    return conn.execute(query, arguments).fetchall()


@pytest.fixture(scope="module", params=["partitioned", "plain"])
def tiny(request, new_database):
    db = new_database()
    db.load_linkbench(graph={"nodes": 2, "max_degree": 3}, layout=request.param)
    with db.connect() as conn:
        conn.execute("SET search_path = ''")
        yield conn


@settings(max_examples=80)
@given(st.lists(requests, min_size=20, max_size=60))
def test_random_requests_agree_with_the_model(tiny, sequence):
    with tiny.transaction(force_rollback=True):
        model = Model(tiny)
        for name, arguments in sequence:
            rows = call(tiny, name, *arguments)
            if name == "add_node":
                [(id,)], (payload, seconds, version, type) = rows, arguments
                assert id > max([2, *model.nodes])
                model.nodes[id] = (id, type, version, seconds, payload)
                continue
            expected = getattr(model, name)(*arguments)
            if name == "get_links_list":  # Ties may come in any order, also at the cuts.
                assert [row[5] for row in rows] == [row[5] for row in expected]
                assert len(set(rows) & set(model.get_links_list(*arguments[:4], 0, 99))) == len(
                    rows
                )
            else:
                assert sorted(rows) == sorted(expected), name
        stored = Model(tiny)
        assert vars(stored) == vars(model)
        for key in model.count_versions:
            assert call(tiny, "count_link", *key) == model.count_link(*key)


def test_the_defaults_are_linkbenchs_and_a_changed_count_takes_the_clock(tiny):
    with tiny.transaction(force_rollback=True):
        call(tiny, "add_link", 9, TYPE, 8, b"x", 5)
        assert call(tiny, "get_links_list", 9, TYPE) == [(9, 8, TYPE, 1, b"x", 5, 0)]
        [(changed_ms,)] = tiny.execute("SELECT time FROM linkbench.counttable WHERE id = 9")
        assert changed_ms == pytest.approx(time.time() * 1000, abs=600_000)
        [(id,)] = call(tiny, "add_node", b"a", 6)
        assert call(tiny, "get_node", id) == [(id, 2048, 1, 6, b"a")]
        call(tiny, "update_node", id, b"b", 7)
        assert call(tiny, "get_node", id) == [(id, 2048, 2, 7, b"b")]
    with pytest.raises(psycopg.errors.InvalidParameterValue):
        call(tiny, "add_link", 9, TYPE, 8, b"x", 5, 0, 2)


@pytest.mark.parametrize("layout", ["partitioned", "plain"])
def test_no_request_reads_a_whole_long_list(db, layout):
    db.load_linkbench(graph={"nodes": 20_000, "max_degree": 100_000}, layout=layout)
    read = (
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class"
        " WHERE relnamespace = 'linkbench'::regnamespace"
    )
    with db.connect() as conn, conn.transaction():
        [(hub, size)] = conn.execute(
            "SELECT id, count FROM linkbench.counttable ORDER BY 2 DESC LIMIT 1"
        )
        [(before,)] = conn.execute(read)
        assert (size, len(call(conn, "get_links_list", hub, TYPE, 0, 2**62, 0, 10))) == (50_000, 10)
        assert len(call(conn, "multiget_link", hub, TYPE, [hub, hub + 40_000, 0])) == 2
        for name in ("add_link", "delete_link", "delete_link", "update_link", "update_link"):
            call(conn, name, hub, TYPE, hub + 30_000, *([] if "delete" in name else [b"", 1]))
        assert 10 < conn.execute(read).fetchone()[0] - before < 100


@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
def test_the_count_stays_right_when_writers_fight_over_a_few_links(db, level):
    db.load_linkbench(graph={"nodes": 1, "max_degree": 2})

    def fight(seed):
        random, done = Random(seed), 0
        with db.connect() as conn:
            conn.execute(
                f"SET default_transaction_isolation = '{level}'; SET synchronous_commit = off"
            )
            for _ in range(600):
                key = (1, TYPE, random.randrange(1, 3))
                name = random.choice(["add_link", "update_link", "delete_link"])
                rest = (
                    [random.random() < 0.5]
                    if "delete" in name
                    else [b"", 1, 0, random.randrange(2)]
                )
                try:
                    with conn.transaction():  # Holding the locks a moment makes overlaps common.
                        call(conn, name, *key, *rest)
                    done += 1
                except psycopg.errors.SerializationFailure:
                    assert level != "read committed"
        return done

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(fight, range(8))) > 200
    assert [f for f in consistency.check(db.dsn, Silent()) if f.violations] == []


@pytest.mark.parametrize(
    "fault",
    [
        "UPDATE linkbench.counttable SET count = count + 1 WHERE id = 1",
        "DELETE FROM linkbench.counttable WHERE id = 1",
        "UPDATE linkbench.linktable SET visibility = 0 WHERE id1 = 1",
    ],
)
def test_a_planted_wrong_count_is_found(db, fault):
    db.load_linkbench()
    assert db.json("check", "consistency")["checks"] == {
        "linkbench.counts": {"violations": 0, "example": None}
    }
    db.sql(fault)
    assert "2 wrong, such as id 1, type" in db.rowhop("check", "consistency", status=1).stdout
