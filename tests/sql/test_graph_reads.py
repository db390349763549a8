"""The traversals against a naive walk, and the kernels against NetworkX."""

from collections import defaultdict
from contextlib import closing
from random import Random

import networkx as nx
import numpy as np
import pytest

from rowhop.engine.composed import Connections
from rowhop.engine.session import Target
from rowhop.suites.graph import kernels, paths
from rowhop.suites.graph.kernels import Kernels
from rowhop.suites.graph.options import SscaOptions
from rowhop.suites.graph.traversals import Traversals
from rowhop.suites.graph.workload import GraphWorkload
from rowhop_core.errors import InputError
from rowhop_core.progress import Silent
from rowhop_loader.ssca import load as ssca
from rowhop_loader.ssca.rmat import Rmat
from tests.support.graph import Growth, day

pytestmark = pytest.mark.any_server

EDGES = {
    "person knows person": "person_id, friend_id FROM snb.knows",
    "person hasInterest tag": "id, unnest(interest_ids) FROM snb.person",
    "person workAt organisation": "person_id, organisation_id FROM snb.work_at",
    "person studyAt organisation": "person_id, organisation_id FROM snb.study_at",
    "person likes message": "person_id, message_id FROM snb.likes",
    "person isLocatedIn place": "id, city_id FROM snb.person",
    "forum hasMember person": "forum_id, person_id FROM snb.membership WHERE joined_at IS NOT NULL",
    "forum hasModerator person": "id, moderator_id FROM snb.forum",
    "forum containerOf message": "forum_id, id FROM snb.message WHERE parent_id IS NULL",
    "forum hasTag tag": "id, unnest(tag_ids) FROM snb.forum",
    "message hasCreator person": "id, creator_id FROM snb.message",
    "message hasTag tag": "id, unnest(tag_ids) FROM snb.message",
    "message replyOf message": "id, parent_id FROM snb.message",
    "message isLocatedIn place": "id, country_id FROM snb.message",
    "organisation isLocatedIn place": "id, place_id FROM snb.organisation",
    "place isPartOf place": "id, parent_id FROM snb.place",
    "tag hasType tagclass": "id, class_id FROM snb.tag",
    "tagclass isSubclassOf tagclass": "id, parent_id FROM snb.tag_class",
}


def store_for(db, reads):
    return closing(Connections(Target(db.dsn, "serializable", 60, composition=reads), reads.width))


def both_ways(reads, read, source, store):
    call = read.statement, (source, *read.constants)
    assembled = reads.assemble(*call, lambda step, ids: reads.neighbours(step, ids, store))
    return reads.perform(*call, store), assembled


def test_every_strategy_gives_the_ids_of_a_naive_walk(db):
    db.load_graph(Growth(seed=5).grow([day(0, n) for n in range(1500)], persons=80))
    ends = {step: defaultdict(set) for step in paths.STEPS}
    for edge, query in EDGES.items():
        start, label, end = edge.split()
        back = {f"{end}.^{label}", f"{end}.^{label}:{start}"} & ends.keys()
        for a, b in db.sql(f"SELECT {query}"):
            if b is not None:
                ends[f"{start}.{label}"][a].add(b)
                for step in back:
                    ends[step][b].add(a)
    assert all(ends.values())
    random, every = Random(1), list(paths.STUDY.values())
    for first in paths.STEPS:
        steps = [first]
        for _ in range(random.randrange(3)):
            steps.append(
                random.choice([s for s in ends if s.startswith(f"{paths.STEPS[steps[-1]]}.")])
            )
        every.append(
            paths.parse("/".join([first.split(".")[0], *(s.split(".")[1] for s in steps)]))
        )
    for strategy in ("server", "bfs", "bfs-parallel", "dfs", "dfs-parallel"):
        reads = Traversals(every, strategy, 3)
        with store_for(db, reads) as store:
            for path, read in zip(every, reads.reads, strict=True):
                for source in [*random.sample(sorted(ends[path.steps[0]]), 2), -5]:
                    wanted = {source}
                    for step in path.steps:
                        wanted = {end for id_ in wanted for end in ends[step].get(id_, ())}
                    for [(found,)] in both_ways(reads, read, source, store):
                        assert sorted(found) == sorted(wanted), (strategy, path.name, source)


@pytest.mark.parametrize(
    ("layout", "options"), [("partitioned", SscaOptions()), ("plain", SscaOptions(3, 20, 70))]
)
def test_the_kernels_agree_with_networkx(db, layout, options):
    ssca.load(db.dsn, ssca.LoadRequest(Rmat(7, 4), layout=layout), Silent())
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(range(128))
    graph.add_weighted_edges_from(db.sql("SELECT source, target, weight FROM ssca.edge"))
    assert (len(graph), graph.number_of_edges()) == (128, 512)
    heavy = nx.DiGraph((a, b) for a, b, w in graph.edges(data="weight") if w >= options.min_weight)
    heavy.add_nodes_from(graph)
    walks = np.linalg.matrix_power(nx.to_numpy_array(heavy, range(128)), options.hops)
    reads = Kernels(kernels.NAMES, options)
    with store_for(db, reads) as store:
        for source in range(0, 128, 3):
            hops = nx.single_source_shortest_path_length(graph, source, options.hops)
            inner = [vertex for vertex, count in hops.items() if count < options.hops]
            wanted = [
                np.flatnonzero(walks[source]).tolist(),
                sorted(graph.out_edges(inner, data="weight")),
                sorted(
                    nx.single_source_dijkstra_path_length(graph, source, options.budget).items()
                ),
                [(len(hops) - 1, round(sum(1 / count for count in hops.values() if count), 6))],
            ]
            for read, answer in zip(reads.reads, wanted, strict=True):
                for rows in both_ways(reads, read, source, store):
                    assert sorted(rows[0][0] if read.returns_array else rows) == answer


def test_rmat_has_its_quadrants_and_any_stretch_is_drawn_alike():
    graph = Rmat(1, 50_000, seed=3)
    sources, targets, weights = graph.draw(range(graph.edges))
    shares = np.bincount(sources * 2 + targets) / graph.edges
    assert sorted(shares) == pytest.approx([0.1, 0.1, 0.25, 0.55], abs=0.01)
    assert (weights.min(), weights.max()) == (1, 100)
    assert (graph.draw(range(70, 90))[1] == targets[70:90]).all()
    assert len(set(Rmat(9, 1)._scrambled(np.arange(512)))) == 512


@pytest.mark.parametrize(("skew", "top_share"), [(0, 0.01), (1, 0.193)])
def test_sources_are_seeded_and_uniform_or_skewed(skew, top_share):
    def sources(seed, tickets):
        reads = Traversals([paths.STUDY["T3"]]).reads
        feed = GraphWorkload(reads, {"person": range(100)}, seed, skew).feed()
        return [next(feed.take(ticket).script)[1][0] for ticket in tickets]

    drawn = sources(1, range(20_000))
    assert drawn.count(0) / len(drawn) == pytest.approx(top_share, rel=0.2)
    assert sources(1, range(0, 2000, 7)) == drawn[:2000:7] != sources(2, range(0, 2000, 7))


def test_a_wrong_path_names_the_labels_that_fit():
    assert paths.parse(" Post / ^containerof ").steps == ("message.^containerOf",)
    with pytest.raises(InputError, match=r"no 'hasTag' leads from a person.*workAt"):
        paths.parse("forum/hasMember/hasTag")
