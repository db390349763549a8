"""LinkBench beside the Java tool: the load and the requests."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from benchmarks import figures
from benchmarks.linkbench_peer import LinkbenchPeer
from benchmarks.stage import Stage, loader_version

_WRITTEN = "links_written"


def load_ours(stage: Stage, profile: str, nodes: int, layout: str = "partitioned") -> float:
    name = _pristine(profile, nodes, layout)
    stage.drop(name)
    stage.settle()
    options = ["--profile", profile, "--nodes", nodes, "--layout", layout]
    seconds = stage.rowhop("linkbench", "load", *options, on=name).seconds
    stage.mark(name, loader_version())
    return seconds


def fresh_copy(stage: Stage, profile: str, nodes: int, layout: str = "partitioned") -> str:
    """The name of a database with the graph as it was loaded."""
    name = _pristine(profile, nodes, layout)
    if not stage.holds(name, loader_version()):
        load_ours(stage, profile, nodes, layout)
    stage.copy(name, _WRITTEN)
    stage.prewarm(_WRITTEN, "linkbench")
    return _WRITTEN


def load(peer: LinkbenchPeer, repeats: int) -> bool:
    stage, graph = peer.stage, (peer.profile, peer.nodes)
    sides: figures.Sides = {"Java": peer.load, "rowhop": partial(load_ours, stage, *graph)}
    seconds = figures.alternate(sides, repeats)
    sizes = map(stage.size_mb, [peer.pristine, _pristine(*graph, "partitioned")])
    rows = (
        [side, seconds[side], figures.short(size)] for side, size in zip(sides, sizes, strict=True)
    )
    figures.table([[peer.profile, "seconds", "MiB"], *rows])
    return figures.verdict(
        "Times as fast", seconds["Java"].median / seconds["rowhop"].median, least=3
    )


def requests(peer: LinkbenchPeer, repeats: int, clients: list[int], seconds: int) -> bool:
    # The Java tool compiles itself meanwhile, and our sessions plan for each partition.
    stage, warmup_s = peer.stage, max(10, seconds // 2)

    list_rows = defaultdict[str, list[float]](list)

    def ours(count: int, duration: int) -> float:
        name = fresh_copy(stage, peer.profile, peer.nodes)
        options = ["-c", count, "-T", duration, "--warmup", warmup_s]
        run = stage.rowhop("linkbench", "run", *options, on=name).json
        lists = run["operations"]["GET_LINKS_LIST"]
        list_rows["rowhop"].append(lists["rows"] / lists["count"])
        return float(run["throughput_ops_s"])

    def theirs(count: int, duration: int) -> float:
        rate, rows = peer.requests(count, duration, warmup_s)
        list_rows["Java"].append(rows)
        return rate

    sides: dict[str, Callable[..., float]] = {"Java": theirs, "rowhop": ours}
    best = {
        side: figures.best_of(side, clients, partial(rate, duration=math.ceil(seconds / 2)))
        for side, rate in sides.items()
    }
    list_rows.clear()
    at_best = {side: partial(rate, best[side], seconds) for side, rate in sides.items()}
    rates = figures.alternate(at_best, repeats)
    stage.drop(_WRITTEN)
    rows = ([side, best[side], rates[side], figures.Spread(list_rows[side])] for side in sides)
    figures.table([[peer.profile, "clients", "requests/s", "rows for each list"], *rows])
    ratio = rates["rowhop"].median / rates["Java"].median
    return figures.verdict("Times as fast", ratio, least=1.1)


def _pristine(profile: str, nodes: int, layout: str) -> str:
    return f"links_{profile}_{nodes}_{layout}"
