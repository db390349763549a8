"""Data that the kit makes for itself, where the user brings none."""

from dataclasses import replace

from rowhop.results.load import Load
from rowhop.suites.linkbench.settings import profiles
from rowhop.suites.snb.benchmark import Snb
from rowhop_core.progress import Progress
from rowhop_loader.linkbench import load as linkbench
from rowhop_loader.manifest import Loaded
from rowhop_loader.snb.load import LoadRequest

SEED = int.from_bytes(b"the demo")  # Tells these graphs from a user's.
_MAX_DEGREE = 10_000


def load_network(dsn: str, scale: float, free_bytes: int | None, progress: Progress) -> Load:
    return Snb().load(
        dsn, LoadRequest(generate=scale, replace=True, free_bytes=free_bytes), progress
    )


def load_links(dsn: str, nodes: int, free_bytes: int | None, progress: Progress) -> Loaded:
    graph = replace(profiles.graph("paper"), nodes=nodes, max_degree=_MAX_DEGREE, seed=SEED)
    storage = linkbench.Storage(replace=True, free_bytes=free_bytes)
    return linkbench.load(dsn, graph, "paper", storage, progress)
