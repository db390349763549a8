"""The top of a run's report: the outcome, and what its figures cannot be read without."""

from collections.abc import Iterator

from rowhop.report import text, warnings
from rowhop.report.document import Block, Figure, Figures, Lines, Text, Tone
from rowhop.results.run import ON_TIME_RULE, Run


def blocks(run: Run) -> Iterator[Block]:
    yield Text(
        f"{run.workload_title} run {run.status}: {run.throughput_ops_s:,.1f} ops/s over "
        f"{run.duration_s:.1f} s ({run.clients} clients, {run.isolation}, {run.data.layout})",
        "plain" if run.status == "complete" else "bad",
    )
    if run.error:
        yield Text(text.wrapped(run.error), "bad")
    yield Figures(list(_figures(run)))
    notes = [warning for warning in run.warnings if warnings.is_note(warning, run)]
    yield from (Text(warning, "warning") for warning in run.warnings if warning not in notes)
    yield Lines([*_setup(run), *_standbys(run), *_schedule(run), *run.describe()])
    if thin := [name for name, calls in run.operations.items() if "p99" in calls.thin_percentiles]:
        notes.append(f"Too few samples for a p99 of {', '.join(thin)}. Run for longer.")
    yield warnings.folded(notes)
    if run.notice:
        yield Text(text.short_notice(run.notice), in_terminal=False)


def _figures(run: Run) -> Iterator[Figure]:
    yield Figure("Throughput, ops/s", f"{run.throughput_ops_s:,.1f}")
    if run.on_time_share is None:
        yield Figure("On time", "no schedule")
    else:
        tone: Tone = "good" if run.is_on_time else "bad"
        yield Figure(f"On time ({ON_TIME_RULE:.0%} needed)", text.share(run.on_time_share), tone)
    yield Figure("Failed", f"{run.failed:,}", "bad" if run.failed else "good")
    yield Figure("Retries", f"{run.retries:,}")
    for measure, times in (("Service", run.service_us), ("Response", run.response_us)):
        if times:
            value = "no data" if times.p99 is None else f"{times.p99 / 1000:,.3f}"
            yield Figure(f"{measure} p99 of all operations, ms", value)


def _setup(run: Run) -> Iterator[str]:
    yield f"PostgreSQL {run.server.version}; a warm-up of {run.warmup_s:.1f} s"
    yield (
        f"Attempted {run.attempted:,}, succeeded {run.succeeded:,}, failed {run.failed:,}, "
        f"retries {run.retries:,}; driver CPU {run.driver_cpu_s:.1f} s"
    )
    if run.mean_in_flight is not None:
        yield f"Calls in flight: {run.mean_in_flight:,.2f} on average, of {run.clients:,} at most"
    yield from text.describe_pooler(run.pooler)
    for host in run.hosts:
        yield (
            f"Clients on {host.address}, whose clock is off by {host.clock_offset_ms:+.1f} "
            f"± {host.uncertainty_ms:.1f} ms"
        )


def _standbys(run: Run) -> Iterator[str]:
    for standby in run.standbys:
        lag = "its lag was not sampled"
        if standby.lag_bytes and standby.lag_s:
            lag = (
                f"its lag was {standby.lag_s.mean:.2f} s on average, and at most "
                f"{standby.lag_s.max:.2f} s and {standby.lag_bytes.max:,.0f} bytes"
            )
        if standby.missed_samples:
            lag += f", but {standby.missed_samples:,} samples failed"
        yield f"Reads at {run.read_isolation} on {standby.host}:{standby.port}; {lag}"
    if run.standbys and run.lag_misses is None:
        yield "None of these reads must find a row, so a miss because of lag cannot be told"
    elif run.standbys:
        yield f"{run.lag_misses:,} reads missed because of lag, and went to the primary"


def _schedule(run: Run) -> Iterator[str]:
    if run.on_time_share is None:
        return
    rule = f"which {'meets' if run.is_on_time else 'MISSES'} the {ON_TIME_RULE:.0%} rule"
    if run.fell_behind and run.on_time_share >= ON_TIME_RULE:
        rule = "but the run FELL BEHIND its rate, and so MISSES the rule"
    yield (
        f"Offered {run.offered_ops_s:,.1f} ops/s. Started within 1 s of the schedule: "
        f"{text.share(run.on_time_share)}, {rule}"
    )
    shares = []
    for name, counts in run.classes.items():
        missed = counts.on_time_share is not None and counts.on_time_share < ON_TIME_RULE
        share = text.share(counts.on_time_share) + (" (MISSES)" if missed else "")
        shares.append(f"{name.replace('_', ' ')} {share}")
    yield f"  {', '.join(shares)}"
