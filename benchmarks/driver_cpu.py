"""The driver's CPU for a one-row call, beside pgbench's for the same call."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import figures, linkbench
from benchmarks.stage import Stage
from rowhop.config.models import RunOptions
from rowhop.config.processes import process_count
from rowhop.runner.execution import execute
from rowhop.server import installations, machine
from rowhop.suites.linkbench.benchmark import Linkbench
from rowhop.suites.linkbench.options import Described, LinkbenchOptions
from rowhop.suites.linkbench.settings import profiles
from rowhop.terminal.console import Reporter
from rowhop_core.errors import RowhopError

_NODES = 100_000


def compare(stage: Stage, repeats: int, clients: int, seconds: int) -> bool:
    dsn = stage.dsn(linkbench.fresh_copy(stage, "paper", _NODES))
    options = RunOptions(clients, seconds, warmup_s=1, progress_s=0)
    graph = replace(profiles.graph("paper"), nodes=_NODES)
    requests = replace(profiles.requests("paper"), mix={"GET_NODE": 1.0})
    only_reads = LinkbenchOptions(described=Described(graph, requests), calls="routines")

    def ours() -> float:
        """All its processes: drawing arguments, decoding rows, and the histograms."""
        with tempfile.TemporaryDirectory() as folder:
            chosen = replace(options, out=Path(folder))
            run = execute(Linkbench(), dsn, chosen, only_reads, Reporter(show_steps=False))
        return run.driver_cpu_s / run.succeeded * 1e6

    def pgbench() -> float:
        script = stage.folder / "get_node.sql"
        script.write_text(f"\\set id random(1, {_NODES})\nSELECT * FROM linkbench.get_node(:id);\n")
        program = installations.postgres(None, machine.server_account()) / "pgbench"
        session = (
            "-c default_transaction_isolation=serializable -c default_transaction_read_only=on"
        )
        load = ["-c", clients, "-j", process_count(options), "-T", seconds]
        ran = stage.run(
            [program, "-n", "-M", "prepared", "-f", script, *load, f"{dsn} options='{session}'"]
        )
        done = re.search(r"actually processed: (\d+)", ran.output)
        if not done:
            raise RowhopError(f"pgbench gave no count:\n{ran.output}")
        return ran.cpu_s / int(done[1]) * 1e6

    costs = figures.alternate({"pgbench": pgbench, "rowhop": ours}, repeats)
    figures.table([["", "µs of CPU for a call"], *map(list, costs.items())])
    return figures.verdict(
        "Times pgbench's", costs["rowhop"].median / costs["pgbench"].median, most=1.5
    )
