"""Each technique of the cache by its counters, on a real Redis; and the two commands."""

import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest
import redis

from rowhop.engine.composed import Connections
from rowhop.engine.session import Target
from rowhop.suites.graph import paths
from rowhop.suites.graph.cache import server as private_redis
from rowhop.suites.graph.cache import tier
from rowhop.suites.graph.options import CacheOptions
from rowhop.suites.graph.traversals import Traversals
from tests.support.database import wait_until
from tests.support.runs import assert_adds_up, finish

READS = Traversals([paths.STUDY["T3"], paths.STUDY["T5"]])


@pytest.fixture(scope="module")
def graph(new_database, network_files):
    db = new_database()
    db.load(network_files)
    db.sql("CREATE TABLE delay AS SELECT 0.0 AS seconds")
    db.prepend("t3_friends_of_friends", "PERFORM pg_sleep(seconds) FROM public.delay;")
    db.persons = [
        p for (p,) in db.sql("SELECT person_id FROM snb.knows GROUP BY 1 ORDER BY count(*) DESC")
    ]
    return db


@pytest.fixture(scope="module")
def url(needs_redis):
    with private_redis.running() as found:
        yield found


class Cache:
    def __init__(self, graph, url, stack, delay_s=0, **options):
        graph.sql("UPDATE delay SET seconds = %s", delay_s)
        cached = stack.enter_context(tier.cold(READS, CacheOptions(True, url, **options), 30))
        self.prefix = cached.address.prefix
        target = Target(graph.dsn, "serializable", 30, composition=cached)
        self.connect = lambda: stack.enter_context(closing(Connections(target)))
        self.tier, self.store = cached.performer(self.connect), self.connect()
        stack.callback(self.tier.cache.close)

    def ask(self, person, read=0, store=None):
        [(ids,)] = self.tier.perform(READS.reads[read].statement, (person,), store or self.store)
        return sorted(ids)

    def counts(self, *persons):
        for person in persons:
            self.ask(person)
        return self.tier.drain()


@pytest.fixture
def cache(graph, url):
    with ExitStack() as stack:
        yield lambda **options: Cache(graph, url, stack, **options)


@pytest.mark.parametrize("mode", ["none", "plain", "topology"])
def test_fifty_clients_that_miss_one_key_cause_one_call_only_with_protection(graph, cache, mode):
    own = cache(stampede=mode, delay_s=1, cache_ttl_s=3600)
    stores = [own.connect() for _ in range(50)]
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(lambda store: own.ask(graph.persons[0], store=store), stores))
    assert answers == [answers[0]] * 50
    counts = own.counts()
    if mode == "none":
        assert counts["stampede_events"] == counts["misses"] - 1 > 1
    else:
        assert (counts["misses"], counts["stampede_events"], counts["hits"]) == (1, 0, 49)
        assert counts["single_flight_hits"] > 1


def test_early_refresh_comes_sooner_for_a_hub_only_by_topology(cache):
    def refreshes(mode, degree):
        own = cache(stampede=mode, cache_ttl_s=1000)
        own.tier.cache.do("put", "key", 1, "[]", 300_000, degree, 0)
        states = Counter()
        for _ in range(300):
            (state, *_), _ = own.tier._protection.get(own.tier.cache, "key", own.store)
            states[state] += 1
            own.tier.cache.do("release", "key")
        return states[b"refresh"]

    # The chance is exp(-time left / (cost * beta)): 4% with a beta of 1, and 66% with 7.9.
    assert refreshes("none", 1000) == 0
    assert (
        max(refreshes("plain", 1000), refreshes("topology", 1))
        < 40
        < 150
        < refreshes("topology", 1000)
    )


def test_a_frequent_key_outlasts_a_scan_and_its_time_to_live(graph, cache, url):
    hot, *others = graph.persons[:12]
    for aware in (False, True):
        own = cache(frequency_aware=aware, cache_size=4, cache_ttl_s=600)
        counts = own.counts(*[hot] * 30, *others)
        assert (counts["evictions"], counts["hot_key_hits"] > 0) == (8, aware)
        assert own.counts(hot)["hits"] == aware
        own = cache(frequency_aware=aware, cache_ttl_s=600)
        own.counts(*[hot] * 30)
        with closing(redis.Redis.from_url(url)) as client:
            [key] = client.keys(f"{own.prefix}*query:T3:{hot}")
            assert client.ttl(key) > 0
            assert (client.ttl(key) > 600) == aware


def test_the_prefetcher_loads_what_usually_follows(graph, cache):
    first, second, *others = graph.persons[:6]
    own = cache(prefetch=True, cache_size=3, cache_ttl_s=600)
    assert own.counts(first, second, first, second, *others)["evictions"] == 3
    own.ask(first)
    wait_until(lambda: own.counts()["prefetches"])
    assert own.counts(second, second)["prefetch_hits"] == 1


def test_different_queries_share_steps_and_every_answer_is_the_database_s(graph, cache):
    own = cache(overlap=True, stampede="topology", frequency_aware=True, cache_ttl_s=600)
    own.ask(graph.persons[0])
    assert own.counts()["subquery_reuses"] == 0
    own.ask(graph.persons[0], read=1)
    assert own.counts()["subquery_reuses"] == 1
    for person in graph.persons[:15] * 2:
        for number, read in enumerate(READS.reads):
            assert own.ask(person, number) == sorted(
                own.store.fetch(read.statement, (person,))[0][0]
            )


def test_each_run_on_a_named_redis_starts_cold_and_touches_only_its_own_keys(graph, url):
    graph.sql("UPDATE delay SET seconds = 0")
    with closing(redis.Redis.from_url(url)) as client:
        client.set("rowhop:mine", "kept")
        for strategy in ("server", "dfs-parallel"):
            options = [
                "--only",
                "T3",
                "--sources",
                5,
                "--requests",
                100,
                "-c",
                1,
                "--cache-ttl",
                600,
            ]
            record = graph.json(
                "traverse",
                "run",
                *options,
                "--strategy",
                strategy,
                "--cache-url",
                f"{url}?decode_responses=true",
            )
            assert_adds_up(record)
            assert (record["cache"]["misses"], record["cache"]["served_by"]["cache"]) == (5, 0.95)
        assert client.keys() == [b"rowhop:mine"]
        client.delete("rowhop:mine")


def test_a_redis_that_dies_fails_the_run(db, needs_redis):
    assert db.json("ssca", "load", "--scale", 6, "--edge-factor", 4)["rows"] == {
        "vertices": 64,
        "edges": 256,
    }
    with db.spawn(
        "ssca", "run", "--json", "--cache", "--prefetch", "--warmup", 0, "--out", "o"
    ) as process:
        course = db.folder / "o" / "timeline.csv"
        wait_until(lambda: course.exists() and "measure" in course.read_text())
        [own] = [p for p in psutil.Process(process.pid).children() if "redis" in p.name()]
        own.kill()
        record = finish(process, 1)
    assert "Redis cannot be used" in record["error"]
    assert record["succeeded"] > 0
    assert "Add --cache" in db.rowhop("ssca", "run", "--overlap", status=2).stderr


def test_a_worker_and_the_commands_import_nothing_that_they_do_not_need():
    code = "import sys, rowhop.engine.worker, rowhop.suites.graph.benchmark; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "psycopg" in loaded
    assert not loaded & {
        "redis",
        "rowhop.suites.graph.cache",
        "distributed",
        "sqlalchemy",
        "matplotlib",
    }
