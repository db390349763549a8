"""Data that the kit makes for itself, where the user brings none."""

import shutil
from dataclasses import replace
from pathlib import Path

from rowhop.suites.linkbench.settings import profiles
from rowhop_core.progress import Progress
from rowhop_loader.linkbench.load import LoadRequest
from rowhop_loader.snb.synthetic import generate

SMALLEST, LARGEST = generate.SMALLEST, generate.LARGEST
PREFIX = "demo-sf"
SEED = int.from_bytes(b"the demo")  # Tells these graphs from a user's.
_MAX_DEGREE = 10_000


def network(scale: float, data_home: Path, progress: Progress) -> Path:
    """The folder of a synthetic SNB network, generated the first time."""
    request = generate.GenerateRequest(scale, data_home / f"{PREFIX}{scale:g}")
    if not generate.is_generated(request):
        shutil.rmtree(request.out, ignore_errors=True)
        generate.generate(request, progress)
    return request.out


def links(nodes: int, room: int | None) -> LoadRequest:
    graph = replace(profiles.graph("paper"), nodes=nodes, max_degree=_MAX_DEGREE, seed=SEED)
    return LoadRequest(graph, "paper", replace=True, room=room)
