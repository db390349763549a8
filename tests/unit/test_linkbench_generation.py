"""The building blocks, against the figures that Java LinkBench gives."""

import struct
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowhop.suites.linkbench.java.reservoir import Reservoir
from rowhop.suites.linkbench.settings import profiles
from rowhop.suites.linkbench.settings.models import Pattern
from rowhop.suites.linkbench.workload import access, history
from rowhop.suites.linkbench.workload.tasks import LinkbenchWorkload
from rowhop_core.distributions import Distribution, Shuffler, Zipf, generator
from rowhop_loader import binary_copy
from rowhop_loader.linkbench.degrees import DEGREE_SHUFFLE, Curve, DegreeRule, Degrees
from rowhop_loader.linkbench.graph import GraphSpec, ListLengths
from rowhop_loader.linkbench.payloads import Payloads, PayloadSpec

MILLION = 10**6


@pytest.mark.parametrize(
    ("seed", "ids"),
    [
        (DEGREE_SHUFFLE, [389121, 512002, 686083, 120097, 596544]),
        (access.UNCORRELATED_SHUFFLE, [692225, 477186, 946179, 727329, 361024]),
        (access.NODE_SHUFFLE, [963585, 648194, 712707, 113953, 152128]),
    ],
)
def test_the_shufflers_give_the_java_tools_hot_ids(seed, ids):
    ranks = np.array([0, 1, 2, MILLION // 2, MILLION - 1])
    assert (Shuffler(MILLION, seed).shuffle(ranks) + 1).tolist() == ids


@given(st.integers(1, 9000))
def test_a_shuffle_is_a_permutation_and_can_be_undone(n):
    shuffler, ranks = Shuffler(n, DEGREE_SHUFFLE), np.arange(n)
    assert (np.sort(shuffler.shuffle(ranks)) == ranks).all()
    assert (shuffler.unshuffle(shuffler.shuffle(ranks)) == ranks).all()


def test_zipf_gives_the_java_tools_ranks():
    uniform = np.array([0.01, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.999])
    assert Zipf(MILLION, 0.8).ranks(uniform).tolist() == [
        0,
        1,
        69,
        2030,
        40369,
        258826,
        607929,
        995271,
    ]


@given(
    st.sampled_from([1, 2, 3, 50, 10**5, 10**9]),
    st.sampled_from([0.0, 0.5, 0.999, 1.001, 3.0]).map(lambda shape: Distribution("zipf", (shape,)))
    | st.sampled_from([Distribution("geometric", (0.01,)), Distribution("lognormal", (9, 3))])
    | st.just(Distribution("uniform"))
    | st.builds(
        Pattern,
        st.sampled_from(["round_robin", "reciprocal", "multiple", "power", "perfect_power"]),
        st.integers(2, 5),
    ),
)
def test_every_way_of_choosing_ids_stays_within_the_graph(nodes, way):
    graph = replace(profiles.graph("paper"), nodes=nodes, start_id=7)
    ids = access.ids(way, graph, access.NODE_SHUFFLE)(generator(1), 500)
    assert 7 <= ids.min() <= ids.max() < 7 + nodes


@pytest.mark.parametrize(
    ("name", "expected"),
    [("multiple", {1, 3, 6, 9}), ("power", {1, 3, 9, 10}), ("perfect_power", {1, 8, 10})],
)
def test_patterns_choose_their_kind_of_id(name, expected):
    graph = replace(profiles.graph("paper"), nodes=10)
    assert set(access.ids(Pattern(name, 3), graph, 0)(generator(1), 500).tolist()) == expected


@pytest.mark.parametrize(
    ("profile", "nodes", "java", "tolerance"),
    [
        ("current", MILLION, 8_549_228, 0),
        ("paper", MILLION, 5_243_395, 0),
        ("current", 10**4, 4_218_514, 0.005),
        ("paper", 10**5, 1_368_899, 0.005),
    ],
)
def test_the_number_of_links(profile, nodes, java, tolerance):
    lengths = ListLengths(replace(profiles.graph(profile), nodes=nodes))
    assert lengths.of_all_types(np.arange(1, nodes + 1)).sum() == pytest.approx(java, rel=tolerance)


def test_each_generation_splits_degrees_its_own_way_and_a_cap_holds():
    def links(degree, **changes):
        spec = replace(
            profiles.graph("paper"), degree=DegreeRule("const", default=degree), **changes
        )
        return ListLengths(spec).of_all_types(np.array([1]))[0].tolist()

    assert [sum(links(d)) for d in range(5)] == [0, 1, 3, 4, 6]
    assert [links(d, original_rules=False) for d in (0, 3, 5)] == [[1, 1], [1, 1], [2, 2]]
    assert links(900, max_degree=7) == links(900, max_degree=7, original_rules=False) == [4, 3]


@pytest.mark.parametrize(
    ("rule", "degrees"),
    [
        (DegreeRule("reciprocal", default=1), [10, 10, 6, 4, 4, 3, 3, 3, 3]),
        (DegreeRule("multiples", config=4, default=1), [1, 1, 1, 5, 1, 1, 1, 5, 1]),
        (DegreeRule("perfect_squares", config=2), [1, 0, 0, 3, 0, 0, 0, 0, 5]),
        (DegreeRule("exponential", config=2), [1, 1, 0, 2, 0, 0, 0, 4, 0]),
        (DegreeRule("uniform", mean=2.5), [3] * 9),
        (DegreeRule("zipf", shape=2, mean=10), [58, 15, 6, 4, 2, 2, 1, 1, 1]),
        (
            DegreeRule("real", Curve((1, 5, 80), (0.5, 0.9, 1), 80, False)),
            [80, 5, 5, 5, 5, 1, 1, 1, 1],
        ),
    ],
)
def test_the_other_degree_rules(rule, degrees):
    assert Degrees(rule, 1, 9).of(np.arange(1, 10)).tolist() == degrees


def test_a_graph_is_stored_and_read_back_whole():
    assert GraphSpec.from_json(profiles.graph("current").to_json()) == profiles.graph("current")


@given(st.floats(0, 900), st.sampled_from([0.0, 0.5, 1.0]), st.integers(0, 40))
def test_payloads_have_their_lengths_and_bytes_and_survive_binary_copy(median, uniqueness, count):
    random = generator(count)
    lengths, content = Payloads(PayloadSpec(median, 250, 255, uniqueness), 700, random).draw(
        random, count
    )
    assert (len(lengths), lengths.sum()) == (count, len(content))
    assert (lengths <= 700).all() and (content >= 250).all()  # noqa: PT018
    rows, at = [], 0
    for number, length in enumerate(lengths.tolist()):
        rows.append(
            struct.pack(">hiqihi", 3, 8, -number, 2, 1, length)
            + content[at : at + length].tobytes()
        )
        at += length
    assert binary_copy.encode(count, [(8, -np.arange(count)), (2, 1)], (lengths, content))[
        1
    ] == b"".join(rows)


def requests_of(workload, count, answer=lambda name, arguments: [], clients=1):
    feed = workload.feed(0)
    for ticket in range(count):
        script = feed.take(ticket, ticket % clients).script
        statement, arguments = next(script)
        yield statement.operation, arguments
        with suppress(StopIteration):
            script.send(
                answer(statement.operation, arguments) if statement.read_only else [(True,)]
            )


def workload_of(profile, seed=1, rate=None, clients=1, **changes):
    requests = replace(profiles.requests(profile), **changes)
    return LinkbenchWorkload(profiles.graph(profile), requests, clients, (seed, 0), rate)


def test_a_seed_repeats_its_requests():
    def without_clock(seed):
        calls = requests_of(workload_of("paper", seed), 3000)
        return [(name, a[:-1] if name[:3] in ("ADD", "UPD") else a) for name, a in calls]

    assert without_clock(1) == without_clock(1) != without_clock(2)


def test_writes_share_the_hot_ids_of_reads_at_the_java_tools_skew():
    hits = {"read": Counter(), "write": Counter(), "node": Counter()}
    for name, arguments in requests_of(workload_of("paper"), 200_000):
        kind = {"GET_LINKS_LIST": "read", "ADD_LINK": "write", "GET_NODE": "node"}.get(name)
        if kind:
            hits[kind][arguments[0]] += 1
    hottest = {kind: own.most_common(1)[0] for kind, own in hits.items()}
    assert [id for id, _ in hottest.values()] == [692225, 692225, 963585]
    shares = [count / hits[kind].total() for kind, (_, count) in hottest.items()]
    assert shares == pytest.approx([0.0133, 0.0133, 0.00212], rel=0.3)
    assert profiles.requests("paper", write_uncorr=True).link_writes.uncorrelated.parameters == (
        0.741,
    )


def test_arrivals_are_poisson_and_the_timetable_is_the_tasks():
    workload = workload_of("current", rate=500)
    timetable = list(islice(workload.timetable(), 50_000))
    gaps = np.diff([due for due, _ in timetable])
    assert (gaps.mean(), gaps.std()) == pytest.approx((2000, 2000), rel=0.02)
    feed = workload.feed(3)
    for ticket in (0, 1023, 1024, 40_000):
        task = feed.take(ticket, 0)
        assert (task.due_us, next(task.script)[0].operation) == timetable[ticket]


def test_history_queries_page_through_a_long_list_and_then_drop_it():
    workload = workload_of("paper", mix={"GET_LINKS_LIST": 1.0}, history_share=1.0)
    pages = iter([10_000, 10_000, 3, 0, 0])
    times = iter([900, 800, 700, 0, 0])

    def answer(*_):
        return [(0, 0, 0, 1, b"", next(times), 0)] * next(pages)

    calls = [arguments for _, arguments in requests_of(workload, 5, answer)]
    assert [call[3:] for call in calls] == [
        (2**63 - 1, 0),
        (900, 1),
        (800, 1),
        *[(2**63 - 1, 0)] * 2,
    ]
    assert calls[0][:2] == calls[1][:2] == calls[2][:2]


def test_the_history_queries_do_not_depend_on_which_client_is_free():
    def arguments(seed):
        workload = workload_of("paper", mix={"GET_LINKS_LIST": 1.0}, history_share=0.2)
        feed, race = workload.feed(0), np.random.default_rng(seed)
        for ticket, client in enumerate([0, 1, 2, *race.integers(3, size=300)]):
            script = feed.take(ticket, client).script
            _, call = next(script)
            yield call
            with suppress(StopIteration):
                script.send([(0, 0, 0, 1, b"", ticket, 0)] * (10_000 if call[0] % 9 == 0 else 1))

    calls = list(arguments(1))
    assert any(call[4] for call in calls)
    assert calls == list(arguments(2))


def test_a_client_remembers_a_bounded_number_of_cursors():
    cursors = history.Cursors()
    for id1 in range(history.CAPACITY + 5):
        cursors.add((id1, 0), id1, chance=0)
    cursors.add((100, 0), -1, chance=0)
    assert (cursors.pick(0), cursors.pick(95.5 / history.CAPACITY)) == (
        ((5, 0), 5),
        ((100, 0), 100),
    )


def test_id2gen_gives_each_client_its_own_ids():
    workload = workload_of("current", clients=3, id2_by_client=True, mix={"ADD_LINK": 1.0})
    assert [a[2] % 3 for _, a in requests_of(workload, 300, clients=3)] == [0, 1, 2] * 100


def test_a_reservoir_is_bounded_and_fair_and_keeps_the_true_extremes():
    reservoir = Reservoir(2000, generator(1))
    for part in np.array_split(np.arange(100_000), 77):
        reservoir.add(part)
    mean, low, *percentiles, high = reservoir.figures()
    assert (reservoir.samples, reservoir.count, mean, low, high) == (
        2000,
        100_000,
        49_999.5,
        0,
        99_999,
    )
    assert percentiles == pytest.approx([25e3, 50e3, 75e3, 90e3, 95e3, 99e3], abs=3000)
