"""The throughput of `rowhop script run`, beside `pgbench -M prepared` on the same script."""

import os
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import click
from psycopg.conninfo import make_conninfo

from benchmarks import figures
from benchmarks.figures import Spread
from benchmarks.stage import Stage
from rowhop.server import installations, machine
from rowhop_core.errors import RowhopError

_SCRIPTS = ("tpcb-like", "select-only")
_TARGET = 0.8
_COPY = "pgbench"


@dataclass(frozen=True)
class PgbenchPeer:
    """Each run has a fresh copy of the tables, and neither side has a warm-up."""

    stage: Stage
    scale: int
    clients: int
    seconds: int
    isolation: str
    cpu_us: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    """By script and side, each run's CPU time in the driver for a transaction."""

    def compare(self, repeats: int) -> bool:
        rows: list[list[object]] = [["", "", "Transactions a second", "Driver's CPU for one, µs"]]
        ratios = {}
        for script in _SCRIPTS:
            file = self.stage.folder / f"{script}.sql"
            file.write_text(self.stage.run([self._program, "--show-script", script]).errors)
            threads = {1, min(self.clients, os.cpu_count() or 1)}
            best = max(threads, key=partial(self._theirs, file))
            our_best = max(threads, key=partial(self._ours, file))
            click.echo(f"On {script}, pgbench was best at -j {best}, and rowhop at {our_best}.")
            self.cpu_us.clear()
            sides = {
                "pgbench": partial(self._theirs, file, best),
                "rowhop": partial(self._ours, file, our_best),
            }
            rates = figures.alternate(sides, repeats)
            rows += [[script, s, rate, Spread(self.cpu_us[script, s])] for s, rate in rates.items()]
            ratios[script] = rates["rowhop"].median / rates["pgbench"].median
        self.stage.drop(_COPY)
        figures.table(rows)
        click.echo(f"Times pgbench's on select-only: {figures.short(ratios['select-only'])}")
        return figures.verdict("Times pgbench's on tpcb-like", ratios["tpcb-like"], least=_TARGET)

    @property
    def _program(self) -> Path:
        return installations.postgres(None, machine.server_account()) / "pgbench"

    def _refresh(self) -> None:
        stage, pristine = self.stage, f"pgbench_{self.scale}"
        if not stage.holds(pristine, self.scale):
            stage.run([self._program, "-i", "-q", "-s", self.scale, stage.dsn(pristine)])
            stage.mark(pristine, self.scale)
        stage.copy(pristine, _COPY)
        stage.prewarm(_COPY, "public")
        stage.settle()

    def _ours(self, file: Path, processes: int) -> float:
        self._refresh()
        load = ["-c", self.clients, "-j", processes, "-T", self.seconds]
        load += ["--warmup", 0, "--isolation", self.isolation]
        with tempfile.TemporaryDirectory() as out:
            run = self.stage.rowhop("script", "run", "-f", file, *load, "--out", out, on=_COPY).json
        self.cpu_us[file.stem, "rowhop"].append(run["cost"]["client_cpu_us"])
        return float(run["throughput_ops_s"])

    def _theirs(self, file: Path, threads: int) -> float:
        self._refresh()
        level = self.isolation.replace("-", "\\ ")
        dsn = make_conninfo(
            self.stage.dsn(_COPY), options=f"-c default_transaction_isolation={level}"
        )
        load = ["-c", self.clients, "-j", threads, "-T", self.seconds, "--max-tries", 100]
        script = ["-n", "-M", "prepared", "-s", self.scale, "-f", file]
        ran = self.stage.run([self._program, *script, *load, dsn])
        found = re.search(r"(?s)actually processed: (\d+).*tps = ([\d.]+)", ran.output)
        if not found:
            raise RowhopError(f"pgbench gave no throughput:\n{ran.output}")
        self.cpu_us[file.stem, "pgbench"].append(ran.cpu_s / int(found[1]) * 1e6)
        return float(found[2])
