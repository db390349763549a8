"""What watching a run costs, and whether limits that need an idle machine are named.

    python -m benchmarks.bottlenecks overhead
    python -m benchmarks.bottlenecks plants

Each starts a server of its own, from ROWHOP_PG_BIN, and exits 1 if its target is missed.
"""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import click
import psutil

import rowhop
from benchmarks import figures
from rowhop.runner import phases
from rowhop.runner.recording import Phases
from rowhop.runner.stage import Stage
from rowhop.server import monitor, waits
from rowhop.server.postgres import PrivateServer
from rowhop_core import database
from rowhop_core.progress import Silent
from rowhop_loader.bulk import usable_cores

_COMPUTE = "SELECT count(*) FROM (SELECT generate_series(1, 100000)) AS numbers;"
_ARITHMETIC = "\\set x random(1, 100) * random(1, 100)\n" * 200 + "SELECT :x;"
_TABLES = """
    CREATE TABLE big AS SELECT n, repeat('x', 900) AS filler FROM generate_series(1, 300000) AS n;
    CREATE INDEX ON big (n);
    CREATE TABLE log (n integer);
    ANALYZE
"""
_SCATTERED = """SELECT sum(length(filler)) FROM big
WHERE n = ANY (ARRAY(SELECT (random() * 300000)::integer FROM generate_series(1, 100)));"""


@click.group(help=__doc__)
def main() -> None: ...


@contextmanager
def _server(**settings: str) -> Iterator[tuple[str, Path]]:
    with tempfile.TemporaryDirectory(prefix="rowhop-bottlenecks-") as folder:
        server = PrivateServer(Path(folder))
        try:
            yield server.start(Silent(), settings).dsn(), Path(folder)
        finally:
            server.stop(at_once=True)


def _run(workload: str, dsn: str, folder: Path, **options: object) -> rowhop.Run:
    out, index = Path(tempfile.mkdtemp(dir=folder)), f"sqlite:///{folder}/runs.db"
    return rowhop.run(workload, dsn=dsn, out=out, index=index, report=False, **options)


@main.command()
@click.option("--seconds", type=click.IntRange(min=3), default=30, show_default=True)
@click.option("--clients", type=click.IntRange(min=1), default=8, show_default=True)
def overhead(seconds: int, clients: int) -> None:
    """The CPU time of all watching during a LinkBench run, as a share of the run's own."""
    used_s: dict[str, float] = {}
    counters_ms: list[float] = []
    run_phases = phases.run_phases

    def timed(name: str, look: Callable[..., None]) -> Callable[..., None]:
        def timed_look(watcher: object) -> None:
            look(watcher)
            if threading.current_thread() is not threading.main_thread():
                used_s[name] = time.thread_time()  # Its own thread's, so waking up counts too.

        return timed_look

    def measured(stage: Stage) -> Phases:
        with database.connect(dsn) as conn:
            query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'rowhop monitor'"
            session = psutil.Process(database.scalar(conn, query))
        before_s = sum(session.cpu_times()[:2])
        done = run_phases(stage)
        used_s["server: both"] = sum(session.cpu_times()[:2]) - before_s
        for _ in range(50):
            started_s = time.perf_counter()
            stage.watcher.counters()
            counters_ms.append((time.perf_counter() - started_s) * 1000)
        return done

    with (
        _server() as (dsn, folder),
        patch.object(phases, "run_phases", measured),
        patch.object(waits.Sampler, "look", timed("driver: waits", waits.Sampler.look)),
        patch.object(monitor.Monitor, "look", timed("driver: the rest", monitor.Monitor.look)),
    ):
        rowhop.load("linkbench", dsn=dsn, nodes=20_000, max_degree=200)
        run = _run("linkbench", dsn, folder, clients=clients, duration=seconds, warmup=0)
    assert run.sampling
    assert run.cost.server_cpu_us
    run_s = run.driver_cpu_s + run.cost.server_cpu_us * run.attempted / 1e6
    rows = [[name, f"{cpu_s / run.duration_s * 1000:.2f}"] for name, cpu_s in used_s.items()]
    rows.append(["the whole run", f"{run_s / run.duration_s * 1000:.0f}"])
    figures.table([["", "ms of CPU a second"], *rows])
    click.echo(f"{run.sampling.looks} looks; {run.bottleneck and run.bottleneck.text}")
    click.echo(f"Reading the counters takes {statistics.median(counters_ms):.1f} ms.")
    share = sum(used_s.values()) / run_s
    sys.exit(not figures.verdict("Percent of the run's CPU time", 100 * share, most=1))


@contextmanager
def _busy_programs(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            command = [sys.executable, "-c", "while True: pass"]
            process = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(process.kill)
        yield


@main.command()
@click.option("--seconds", type=click.IntRange(min=3), default=6, show_default=True)
def plants(seconds: int) -> None:
    """Plant each limit, and print what the run says. I/O needs PostgreSQL 16 and a disk."""
    cores, wrong = usable_cores(), list[str]()

    def plant(what: str, kinds: str, script: str, others: int = 0, **options: object) -> None:
        (file := folder / "planted.sql").write_text(script)
        with _busy_programs(others):
            run = _run("script", dsn, folder, file=[str(file)], duration=seconds, **options)
        assert run.bottleneck
        right = run.status == "complete" and run.bottleneck.kind in kinds.split(" or ")
        wrong.extend([] if right else [what])
        click.echo(f"{'ok' if right else 'WRONG'}: {what} ({kinds})\n    {run.bottleneck.text}")

    with _server(shared_buffers="16MB") as (dsn, folder), database.connect(dsn) as conn:
        conn.execute(_TABLES)
        conn.execute("CHECKPOINT")
        plant("a low rate", "rate", _COMPUTE, clients=4, rate=10)
        plant("one client", "clients", _COMPUTE, clients=1)
        plant("a pool of one", "clients", _COMPUTE, clients=8, pooler="transaction", pool_size=1)
        plant("arithmetic in the script", "driver", _ARITHMETIC, clients=8, processes=1)
        plant("computing", "cpu", _COMPUTE, clients=3 * cores)
        plant("computing, behind its rate", "cpu", _COMPUTE, clients=3 * cores, rate=100_000)
        plant("busy programs", "other-load", _COMPUTE, others=3 * cores, clients=cores)
        plant("a busy program on a spare core", "unknown or clients", _COMPUTE, 1, clients=1)
        plant("a sleeping script", "unknown", "SELECT 1;\n\\sleep 10 ms", clients=4)
        delayed = "SET commit_siblings = 0;\nSET commit_delay = 20000;\nINSERT INTO log VALUES (1);"
        plant("commit_delay", "wal", delayed, clients=8)
        plant("commit_delay alone, which shows as CPU", "unknown or wal", delayed, clients=1)
        has_direct_io = conn.info.server_version >= 160000
    if has_direct_io:
        with _server(shared_buffers="16MB", debug_io_direct="data") as (dsn, folder):
            with database.connect(dsn) as conn:
                conn.execute(_TABLES)
            plant("reads from the disk", "io", _SCATTERED, clients=2, isolation="read-committed")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
