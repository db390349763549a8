"""Takes any workload through warm-up and measurement."""

import time

from rowhop.config.models import RunOptions
from rowhop.engine.coordinator import Outcome
from rowhop.results import timeline
from rowhop.runner import judging, recording
from rowhop.runner.job import Job, Listeners, Measured, RunProgress
from rowhop.runner.recording import Phases
from rowhop.runner.saving import Destination
from rowhop.runner.stage import Stage, connected
from rowhop.server import limits, pooling
from rowhop_core import database
from rowhop_core.database import Connection

__all__ = ["Job", "Listeners", "Measured", "RunProgress", "check_server", "measure"]


def check_server(dsn: str, options: RunOptions) -> None:
    """Refuse before a load what a run after it would refuse."""
    with database.connect(dsn) as conn:
        limits.check(conn, pooling.choose(conn, dsn, options), options)


def measure(
    job: Job,
    conn: Connection,
    dsn: str,
    options: RunOptions,
    destination: Destination,
    progress: RunProgress,
) -> Measured:
    with connected(job, conn, dsn, options, destination, progress) as stage:
        done = run_phases(stage)
    return recording.record(stage, done)


def run_phases(stage: Stage) -> Phases:
    job, options, coordinator, watcher = stage.job, stage.options, stage.coordinator, stage.watcher
    tally, warm_s, warmed, warnings = stage.new_tally(timeline.MEASURE), 0.0, 0, list[str]()

    def run_time(monotonic_s: float) -> float:
        return monotonic_s - tally.start_ns / 1e9

    if options.warmup_s:
        warm_tally = stage.new_tally(timeline.WARMUP)
        warm = coordinator.run(options.warmup_s, warm_tally, job.warmup_tasks)
        warm_s, warmed = warm.duration_s + warm.overrun_s, warm_tally.service.count
        warnings = judging.warmup_warnings(warm, warm_tally, options, counted=job.counted_warmup)
        if warm.error or warm.interrupted:
            now_ns = time.monotonic_ns()
            tally.begin(now_ns, workers=0)
            tally.finish(now_ns)
            outcome = Outcome(0.0, 0.0, [], 0.0, False, warm.interrupted, warm.error, 0)
            return Phases(outcome, tally, warm_s, warmed, warnings, {}, run_time)
    before = watcher.counters()
    stage.measuring.set()
    outcome = coordinator.run(options.duration_s, tally, job.tasks, job.tasks_per_client)
    stage.measuring.clear()
    # After a failure the server may not answer, and its sessions have not reported.
    after = {} if outcome.error or outcome.interrupted else watcher.counters()
    used = {
        name: None if (start := before[name]) is None or end is None or end < start else end - start
        for name, end in after.items()
    }
    return Phases(outcome, tally, warm_s, warmed, warnings, used, run_time)
