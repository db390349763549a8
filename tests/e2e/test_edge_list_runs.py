"""The kernels on a user's own graph."""

import gzip
import hashlib
from random import Random

import networkx as nx
import pytest

import rowhop
from rowhop.suites.graph.benchmark import Ssca
from rowhop_core.progress import Silent
from tests.support import in_process

BRIEF = {"requests": 40, "clients": 1}


@pytest.fixture(autouse=True)
def here(db, monkeypatch):
    in_process.use(db, monkeypatch)


def load(db, text, name="edges.txt", **options):
    (db.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return rowhop.load("ssca", edges=name, **{"replace": True, "layout": "plain"} | options)


def stored(db):
    return sorted(db.sql("SELECT source, target, weight FROM ssca.edge"))


def violated(db):
    return {finding.name for finding in Ssca().check_data(db.dsn, Silent()) if finding.violations}


@pytest.mark.any_server
@pytest.mark.parametrize(
    ("seed", "layout", "undirected"), [(1, "partitioned", False), (2, "plain", True)]
)
def test_the_kernels_agree_with_a_naive_model_of_a_random_file(db, seed, layout, undirected):
    random = Random(seed)
    ids = [0, -(2**63), 2**63 - 1, *(random.getrandbits(random.randint(1, 62)) for _ in range(25))]
    edges = [(*random.choices(ids, k=2), random.randint(200, 900)) for _ in range(70)]
    edges += [edges[0], (0, 0, 200)]
    text = "".join(f"{source}\t{target}\t{weight}\n" for source, target, weight in edges)
    loaded = load(db, text, layout=layout, undirected=undirected)
    edges += [(t, s, w) for s, t, w in edges if undirected and s != t]
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from(edges)
    assert stored(db) == sorted(edges)
    assert loaded.rows == {"vertices": len(graph), "edges": len(edges)}
    assert loaded.edge_list.loops == nx.number_of_selfloops(graph)
    assert loaded.edge_list.repeated == len(edges) - len({edge[:2] for edge in edges})
    median = sorted(w for *_, w in edges)[len(edges) // 2]
    assert loaded.edge_list.min_weight == median
    with db.connect() as conn:
        for start in graph:

            def kernel(name, *arguments, start=start):
                places = ", ".join("%s" for _ in arguments)
                query = f"SELECT * FROM ssca.{name}(%s, {places})"
                return sorted(conn.execute(query, [start, *arguments]))

            hops = nx.single_source_shortest_path_length(graph, start, cutoff=2)
            heavy = {t for s, t, w in edges if s == start and w >= median}
            [(frontier,)] = kernel("k1_heavy_frontier", 2, median)
            assert set(frontier) == {t for s, t, w in edges if s in heavy and w >= median}
            assert kernel("k2_subgraph", 2) == sorted(e for e in edges if hops.get(e[0], 2) < 2)
            costs = nx.single_source_dijkstra_path_length(graph, start, cutoff=1200)
            assert dict(kernel("k3_reachable", 1200)) == costs
            harmonic = sum(1 / depth for depth in hops.values() if depth)
            assert kernel("k4_centrality", 2) == [(len(hops) - 1, harmonic)]
    assert violated(db) == set()
    db.sql("UPDATE ssca.edge SET weight = 199 WHERE source = 0")
    assert violated(db) == {"ssca.weights", "ssca.checksum"}


def test_runs_fit_the_graph_name_its_file_and_notice_another(db):
    ring = "".join(f"{10**12 + n},{10**12 + (n + 1) % 30},{1000 + n}\n" for n in range(30))
    packed = gzip.compress(ring.encode())
    load(db, packed, "ring.csv.gz")
    first = rowhop.run("ssca", **BRIEF)
    assert (first.ssca.options["min_weight"], first.ssca.options["budget"]) == (1015, 1004)
    assert first.ssca.distinct_sources == {"vertex": 30}
    assert first.ssca.mean_result_size["K2"] == 2
    assert first.data.source["sha256"] == hashlib.sha256(packed).hexdigest()
    assert "Edge list ring.csv.gz" in next(first.describe())
    with pytest.raises(rowhop.RowhopError, match="no edge weighs more than 1029"):
        rowhop.run("ssca", min_weight=1030)

    load(db, ring + "5,6,1000\n", "more.csv")
    second = rowhop.run("ssca", budget=15, **BRIEF)
    assert any("K3 follows none" in text for text in second.warnings)
    assert "The runs met different graphs" in repr(rowhop.compare(first, second))


def test_text_ids_are_numbered_and_an_edge_listed_both_ways_is_not_doubled(db, needs_redis):
    load(db, "from,to,weight\nann,b\\ob,3\nb\\ob,ann,3\nb\\ob,cy,4\ncy,cy,9\n", undirected=True)
    assert db.sql("SELECT name FROM ssca.vertex_name ORDER BY id") == [
        ("ann",),
        ("b\\ob",),
        ("cy",),
    ]
    assert stored(db) == [(0, 1, 3), (1, 0, 3), (1, 2, 4), (2, 1, 4), (2, 2, 9)]
    assert violated(db) == set()
    cached = rowhop.run("ssca", cache=True, overlap=True, only="K2", hops=3, **BRIEF)
    assert (cached.status, cached.ssca.mean_result_size) == ("complete", {"K2": 5})


def test_a_bad_line_leaves_the_earlier_load_whole(db):
    load(db, "1 2 3\n")
    with pytest.raises(rowhop.RowhopError, match=r"edges\.txt, line 70001: the id 'x'"):
        load(db, "1 2\n" * 70_000 + "x 2\n")
    for options, message in [({"scale": 5}, "generated graph"), ({"columns": "1,9"}, "no column")]:
        with pytest.raises(rowhop.RowhopError, match=message):
            load(db, "1 2\n", **options)
    with pytest.raises(rowhop.RowhopError, match="Name one with --edges"):
        rowhop.load("ssca", undirected=True, replace=True)
    assert stored(db) == [(1, 2, 3)]
    assert db.value("SELECT to_regnamespace('ssca_loading')") is None
