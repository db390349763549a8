"""Compares the kit's LinkBench workload with statistics recorded from the Java tool.

    python -m benchmarks.linkbench_fingerprints reference-stats.json paper "$(rowhop server dsn)"

It loads a million nodes, which needs --replace over a loaded graph, and sends a million requests
from four clients through the real routines. It exits 1 if a figure is outside its tolerance.
"""

import argparse
import json
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from psycopg.conninfo import make_conninfo

from rowhop.engine.connections import Sessions
from rowhop.engine.contract import Rows
from rowhop.engine.session import Target
from rowhop.suites.linkbench import calling
from rowhop.suites.linkbench.settings import profiles
from rowhop.suites.linkbench.workload.statements import LIST_LIMIT
from rowhop.suites.linkbench.workload.tasks import LinkbenchWorkload
from rowhop_core import database
from rowhop_core.progress import Silent
from rowhop_loader import manifest
from rowhop_loader.linkbench import load as loading
from rowhop_loader.linkbench.graph import FIRST_LINK_TYPE, GraphSpec

Figures = dict[str, dict[str, float]]

REFERENCE_NAMES = {"paper": "2016", "current": "current"}
CLIENTS = 4
_MIB, _BLOCK = 1 << 20, 1 << 16
_DEGREE_BANDS = {
    **{str(n): (n, n) for n in range(3)},
    **{f"{low}_{high}": (low, high) for low, high in [(3, 10), (11, 100), (101, 1000)]},
    "over_1000": (1001, 2**62),
}
_SKEWS = {
    **dict.fromkeys(["COUNT_LINK", "MULTIGET_LINK", "GET_LINKS_LIST"], "link_reads"),
    **dict.fromkeys(["ADD_LINK", "UPDATE_LINK", "DELETE_LINK"], "link_writes"),
    "GET_NODE": "node_reads",
    "UPDATE_NODE": "node_updates",
    "DELETE_NODE": "node_deletes",
}


class Comparison(NamedTuple):
    name: str
    found: float
    expected: float
    tolerance: float

    @property
    def agrees(self) -> bool:
        return abs(self.found - self.expected) <= self.tolerance


def _spread(values: Sequence[int], **bands: tuple[int, int]) -> dict[str, float]:
    """The mean, every quantile that the reference uses, and the share within each band."""
    data = np.array(values)
    found = {"mean": float(data.mean())}
    for percent in (5, 25, 50, 75, 90, 95, 99, 99.9):
        found[f"p{percent}"] = float(np.percentile(data, percent, method="inverted_cdf"))
    for name, (low, high) in bands.items():
        found[name] = float(((data >= low) & (data <= high)).mean())
    return found


def _zlib_ratio(payloads: Sequence[bytes]) -> float:
    data = b"".join(payloads)[:_MIB]
    blocks = [data[at : at + _BLOCK] for at in range(0, len(data) - _BLOCK + 1, _BLOCK)]
    return sum(len(zlib.compress(block, 6)) for block in blocks) / (len(blocks) * _BLOCK)


def loaded_figures(dsn: str, graph: GraphSpec) -> Figures:
    """Read from the tables."""
    with database.connect(dsn, {"search_path": loading.SCHEMA}) as conn:

        def column(query: str) -> list[Any]:
            return [value for (value,) in conn.execute(query, binary=True)]

        def sizes(table: str) -> Any:
            counted = conn.execute(f"SELECT length(data), count(*) FROM {table} GROUP BY 1")
            return np.repeat(*np.array(counted.fetchall()).T)

        degrees: dict[int, int] = dict(
            conn.execute("SELECT id1, count(*) FROM linktable GROUP BY id1").fetchall()
        )
        by_type = conn.execute("SELECT link_type, count(*) FROM linktable GROUP BY 1").fetchall()
        samples = {k: column(f"SELECT data FROM {k}table LIMIT 200000") for k in ("link", "node")}
        all_degrees = [*degrees.values(), *[0] * (graph.nodes - len(degrees))]
        bands = {f"share_nodes_with_{name}": band for name, band in _DEGREE_BANDS.items()}
        return {
            "graph": {
                **_spread(all_degrees, **bands),
                "nodes": column("SELECT count(*) FROM nodetable")[0],
                "links": sum(all_degrees),
                "count_rows": column("SELECT count(*) FROM counttable")[0],
                "links_per_node_mean": sum(all_degrees) / graph.nodes,
                "links_per_node_max": max(all_degrees),
                "id_with_most_links": max(degrees, key=degrees.__getitem__),
                **{f"links_of_type_{link_type}": count for link_type, count in by_type},
            },
            "payload_link_size_load": _spread(sizes("linktable"), share_at_254=(254, 254)),
            "payload_node_size_load": _spread(sizes("nodetable")),
            "payload_zlib_ratio": {f"{k}_load": _zlib_ratio(data) for k, data in samples.items()},
            "payload_byte_range": {
                f"{kind}_{end.__name__}": end(b"".join(data))
                for kind, data in samples.items()
                for end in (min, max)
            },
        }


class Recorder:
    """Notes what each request asked for, and what the database answered."""

    def __init__(self) -> None:
        self._mix: Counter[str] = Counter()
        self._values: defaultdict[str, list[int]] = defaultdict(list)
        self._payloads: defaultdict[str, list[bytes]] = defaultdict(list)
        self._accesses: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._hidden: set[tuple[int, ...]] = set()

    def note(self, name: str, arguments: Sequence[Any], rows: Rows) -> None:
        values = self._values
        self._mix[name] += 1
        self._payloads[name] += [value for value in arguments if isinstance(value, bytes)]
        is_history = name == "GET_LINKS_LIST" and arguments[4] == 1
        if name in _SKEWS and not is_history:
            self._accesses[_SKEWS[name]][arguments[0]] += 1
            if "LINK" in name:
                values["first_type"].append(arguments[1] == FIRST_LINK_TYPE)
        if name == "GET_LINKS_LIST":
            values["list_rows"].append(len(rows))
            values["history"].append(is_history)
        elif name == "MULTIGET_LINK":
            values["ids"].append(len(arguments[2]))
            values["distinct_ids"].append(len(set(arguments[2])))
            values["multiget_rows"].append(len(rows))
        elif name == "GET_NODE" or not rows:  # A direct write to a missing node gives no row.
            values[name].append(len(rows))
        else:
            values[name].append(rows[0][0])
        if _SKEWS.get(name) == "link_writes":
            key = tuple(arguments[:3])
            values[f"{name} hidden"].append(key in self._hidden)
            hides = name == "DELETE_LINK" and rows[0][0]
            (self._hidden.add if hides else self._hidden.discard)(key)

    def figures(self, nodes: int) -> Figures:
        values, payloads = self._values, self._payloads
        mean = {name: float(np.mean(own)) for name, own in values.items()}
        writes = [name for name, skew in _SKEWS.items() if skew == "link_writes"]
        sizes = {
            kind: [len(data) for verb in ("ADD", "UPDATE") for data in payloads[f"{verb}_{kind}"]]
            for kind in ("LINK", "NODE")
        }
        lists = _spread(
            values["list_rows"],
            share_empty=(0, 0),
            share_1=(1, 1),
            share_2_10=(2, 10),
            share_11_100=(11, 100),
            share_101_9999=(101, 9999),
            share_full_10000=(LIST_LIMIT, LIST_LIMIT),
        )
        short_lists = [rows for rows in values["list_rows"] if rows < LIST_LIMIT]
        return {
            "operation_mix": {name: n / self._mix.total() for name, n in self._mix.items()},
            "payload_link_size_request": _spread(sizes["LINK"], share_at_254=(254, 254)),
            "payload_node_size_request": _spread(sizes["NODE"]),
            "payload_zlib_ratio": {
                f"{kind.lower()}_{short}": _zlib_ratio(payloads[f"{verb}_{kind}"])
                for kind in sizes
                for verb, short in (("ADD", "add"), ("UPDATE", "up"))
            },
            "request_link_type": {f"share_{FIRST_LINK_TYPE}": mean["first_type"]},
            "get_links_list_rows": {
                **lists,
                "mean_of_lists_under_10000": float(np.mean(short_lists)),
                "share_history_queries": mean["history"],
            },
            "multiget_ids": {
                **_spread(values["ids"], **{f"share_{n}": (n, n) for n in range(1, 5)}),
                "distinct_ids_mean": mean["distinct_ids"],
                "rows_found_mean": mean["multiget_rows"],
                "share_no_row_found": _spread(values["multiget_rows"], none=(0, 0))["none"],
            },
            "count_link_result": _spread(values["COUNT_LINK"], share_zero=(0, 0)),
            "share_node_found": {name: mean[name] for name in _SKEWS if "NODE" in name},
            "share_link_row_exists": {name: mean[name] for name in writes},
            "share_link_row_exists_but_hidden": {name: mean[f"{name} hidden"] for name in writes},
            **{f"access_skew_{k}": _skew(hits, nodes) for k, hits in self._accesses.items()},
        }


def _skew(hits: Counter[int], nodes: int) -> dict[str, float]:
    counts = sorted(hits.values(), reverse=True)
    return {
        "accesses": hits.total(),
        "distinct_ids": len(hits),
        "hottest_id": hits.most_common(1)[0][0],
        "share_hottest_id": counts[0] / hits.total(),
        **{
            f"share_top_{percent}pct": sum(counts[: round(nodes * percent / 100)]) / hits.total()
            for percent in (0.1, 1, 10)
        },
    }


def measure(dsn: str, graph: GraphSpec, profile: str, requests: int) -> Figures:
    """All figures of a freshly loaded graph, and of so many requests on it."""
    figures = loaded_figures(dsn, graph)
    with database.connect(dsn) as conn:
        way = calling.choose(conn, manifest.require(conn, "linkbench"), None, has_queries=False)
    spec, seed = profiles.requests(profile), (graph.seed, 0)
    workload = LinkbenchWorkload(graph, spec, CLIENTS, seed, sent=way.statements)
    feed, recorder = workload.feed(0), Recorder()
    # Nothing is timed here, so no commit need wait for the disk.
    not_waiting = make_conninfo(dsn, options="-c synchronous_commit=off")
    quick = Target(not_waiting, "serializable", 600, setup=way.setup)
    with closing(Sessions(quick, workload.statements)) as sessions:
        for ticket in range(requests):
            script = feed.take(ticket, ticket % CLIENTS).script
            statement, arguments = next(script)
            rows = sessions.by_access[statement.read_only].call(statement, arguments)
            recorder.note(statement.operation, arguments, rows)
            with suppress(StopIteration):
                script.send(rows)
    for group, own in recorder.figures(graph.nodes).items():
        figures[group] = figures.get(group, {}) | own
    return figures


def compare(found: Figures, reference: Mapping[str, Any]) -> Iterator[Comparison]:
    """Every figure of one profile of the reference."""
    for group, expected_figures in reference.items():
        for name, expected in (
            expected_figures.items() if isinstance(expected_figures, dict) else ()
        ):
            tolerance = 0.0
            if isinstance(expected, dict):
                expected, tolerance = expected["mean"], expected["tolerance"]
            elif group == "graph" and name not in (
                "nodes",
                "links_per_node_max",
                "id_with_most_links",
            ):
                # What the reference allows a graph made from quantiles.
                tolerance = 0.0002 if name.startswith("share") else 0.005 * expected
            yield Comparison(f"{group}.{name}", found[group][name], expected, tolerance)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("profile", choices=REFERENCE_NAMES)
    parser.add_argument("dsn")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replace", action="store_true")
    given = parser.parse_args()
    reference = json.loads(given.reference.read_text())["profiles"][REFERENCE_NAMES[given.profile]]

    graph = replace(profiles.graph(given.profile), nodes=1_000_000, seed=given.seed)
    loading.load(given.dsn, graph, given.profile, loading.Storage(replace=given.replace), Silent())
    rows = list(compare(measure(given.dsn, graph, given.profile, 1_000_000), reference))
    for row in rows:
        verdict = "ok" if row.agrees else "OUTSIDE"
        figures = f"{row.found:>12.7g} {row.expected:>12.7g} ± {row.tolerance:<8.3g}"
        print(f"{row.name:<56} {figures} {verdict}")
    agreeing = sum(row.agrees for row in rows)
    print(f"{given.profile}: {agreeing} of {len(rows)} figures are within their tolerance.")
    return 0 if agreeing == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
