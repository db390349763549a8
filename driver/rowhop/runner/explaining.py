"""Adds to a run what was seen of its waits and of the processor, and the limit that they show."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from rowhop.engine.coordinator import Outcome
from rowhop.results import bottleneck
from rowhop.results.evidence import HostCpu, Sampling, Waits
from rowhop.results.run import Operation, Run
from rowhop.runner.stage import Stage
from rowhop.server.waits import Seen, Stretch

_MOST_STEPS = 120
_WAITS_OVER_TIME = 6
_OTHER_WAITS = "other"
_NOTABLE_SHARE = 0.02


def explained(
    run: Run,
    stage: Stage,
    outcome: Outcome,
    used: Mapping[str, float | None],
    run_time: Callable[[float], float],
) -> Run:
    sampler = stage.watcher.sampler
    placed = [(run_time(stretch.start_s), stretch) for stretch in sampler.stretches]
    placed = [(at_s, s) for at_s, s in placed if 0 <= at_s < run.duration_s]
    if sampler.untracked:
        placed = []
    seen = Counter[Seen]()
    for _, stretch in placed:
        seen.update(stretch.active)
    workers_s, elapsed_s = outcome.worker_cpu_s, outcome.duration_s + outcome.overrun_s
    run = run.replace(
        operations=_operations(run, seen, sampled=bool(placed)),
        waits=_shares(_by_wait(seen)) if placed else None,
        sampling=sampling(placed, run.duration_s, sampler.missed_looks) if placed else None,
        driver_busy_share=_share(sum(workers_s), len(workers_s) * elapsed_s) if workers_s else None,
        host_cpu=_host_cpu(run, stage, used),
    )
    run = run.replace(not_seen=list(_not_seen(run, stage, seen)))
    return run.replace(bottleneck=bottleneck.diagnose(run))


def sampling(placed: Sequence[tuple[float, Stretch]], duration_s: float, missed: int) -> Sampling:
    """`placed` has each stretch with its time in the run."""
    step_s = math.ceil(duration_s / _MOST_STEPS)
    steps, whole = [Stretch(0) for _ in range(math.ceil(duration_s / step_s))], Stretch(0)
    for at_s, stretch in placed:
        steps[int(at_s / step_s)].add(stretch)
        whole.add(stretch)
    totals = _by_wait(whole.active)
    main = [wait for wait, _ in totals.most_common(_WAITS_OVER_TIME)]
    over_time = defaultdict[str, list[float | None]](list)
    for step in steps:
        counts = _by_wait(step.active)
        shown = {wait: counts.pop(wait, 0) for wait in main}
        if len(totals) > len(main):
            shown[_OTHER_WAITS] = counts.total()
        for wait, count in shown.items():
            over_time[wait].append(round(count / step.looks, 2) if step.looks else None)
    return Sampling(
        looks=whole.looks,
        missed_looks=missed,
        samples=totals.total(),
        parallel_workers=sum(count for one, count in whole.active.items() if one.parallel_worker),
        idle_in_transaction=whole.idle_in_transaction,
        step_s=step_s,
        over_time=over_time,
    )


def _operations(run: Run, seen: Counter[Seen], *, sampled: bool) -> dict[str, Operation]:
    times = {name: op.count * (op.service_us.mean or 0) for name, op in run.operations.items()}
    total = sum(times.values())
    operations = {}
    for name, calls in run.operations.items():
        waits = _by_wait({one: count for one, count in seen.items() if one.operation == name})
        operations[name] = calls.replace(
            time_share=_share(times[name], total) if total else None,
            waits=_shares(waits) if sampled else None,
            wait_samples=waits.total(),
        )
    return operations


def _by_wait(seen: Mapping[Seen, int]) -> Counter[str]:
    counts = Counter[str]()
    for one, count in seen.items():
        counts[one.wait] += count
    return counts


def _shares(counts: Counter[str]) -> Waits:
    return {wait: _share(count, counts.total()) for wait, count in counts.most_common()}


def _share(part: float, whole: float) -> float:
    """Clocks that tick at different rates can put a part a little outside its whole."""
    return round(min(1.0, max(0.0, part / whole)), 4) if whole else 0.0


def _host_cpu(run: Run, stage: Stage, used: Mapping[str, float | None]) -> HostCpu | None:
    cores = stage.watcher.cores
    elapsed_s, idle_s = used.get("elapsed_s"), used.get("idle_s")
    if not elapsed_s or idle_s is None:
        return None
    whole_s, steal_s = elapsed_s * len(cores.numbers), used.get("steal_s") or 0
    driver_s = run.driver_cpu_s + (used.get("pooler_s") or 0)
    if cores.driver_runs == "elsewhere":
        driver_s = 0
    server_share = other_share = None
    if (server_us := used.get("server_cpu_us")) is not None:
        server_s, other_clients_s = server_us / 1e6, used.get("other_clients_s")
        if other_clients_s is not None and not _uncounted_helpers(stage):
            server_s -= other_clients_s
            other_share = _share(whole_s - idle_s - steal_s - server_s - driver_s, whole_s)
        server_share = _share(server_s, whole_s)
    queued_s, periods = used.get("queued_s"), used.get("nr_periods")
    driver_is_known = cores.driver_runs != "partly here" and not stage.cluster
    return HostCpu(
        cores=len(cores.numbers),
        busy_share=_share(whole_s - idle_s, whole_s),
        driver_share=_share(driver_s, whole_s) if driver_is_known else None,
        server_share=server_share,
        other_share=other_share,
        low_priority_share=_share(used.get("low_priority_s") or 0, whole_s),
        steal_share=_share(steal_s, whole_s),
        queued_sessions=None if queued_s is None else round(queued_s / elapsed_s, 3),
        limit_cores=cores.limit,
        throttled_share=_share(used.get("nr_throttled") or 0, periods) if periods else None,
    )


def _uncounted_helpers(stage: Stage) -> list[str]:
    """What works for the run, perhaps on this machine, and would pass for another program."""
    job = stage.job
    helpers = {
        "your pooler": job.route.mode != "none" and not job.route.private,
        "the standbys": bool(stage.lags),
        "the Citus workers": bool(job.shard_probes),
        "the Dask workers": bool(stage.cluster),
        "any cache": bool(job.composition),
    }
    return [name for name, is_used in helpers.items() if is_used]


def _not_seen(run: Run, stage: Stage, seen: Counter[Seen]) -> Iterator[str]:
    sampler, host = stage.watcher.sampler, run.host_cpu
    if sampler.untracked:
        yield "The waits are not known, because track_activities is off."
    elif sampler.missed_looks:
        yield f"The server did not answer {sampler.missed_looks:,} of the looks at its waits."
    if stage.job.shard_probes:
        yield "The waits are those of the Citus coordinator, not of its workers."
    unnamed = _share(sum(n for one, n in seen.items() if one.operation is None), seen.total())
    if unnamed >= _NOTABLE_SHARE:
        cause = "their SQL does not tell which operation sent it"
        if run.pooler.mode == "transaction":
            cause += ", like that of each COMMIT behind a pooler in transaction mode"
        yield f"{unnamed:.0%} of the samples count for the run but for no operation: {cause}."
    if run.pooler.mode == "transaction":
        yield "A call that waits in the pooler's queue is in no sample."
    if host and host.server_share is None:
        yield (
            "The server's processes cannot be seen from here, as on another machine or in a "
            "container. So its CPU time is not known, nor that of other programs."
        )
    elif host and (helpers := _uncounted_helpers(stage)):
        yield f"The CPU time of other programs cannot be told from that of {' or '.join(helpers)}."
    elif host and host.other_share is None:
        yield "The run's sessions were not recognised. Did its SQL change application_name?"
    if stage.watcher.watched and "checkpoint" not in stage.watcher.watched:
        yield "Checkpoints are hidden from this role. Membership of pg_read_all_stats shows them."
