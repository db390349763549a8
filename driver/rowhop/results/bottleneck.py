"""Names what limited a run, from its record alone. docs/bottlenecks.md gives the rules in words.

A rule speaks only if its evidence is clear. If none does, the answer is "unknown".
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rowhop.results.evidence import CPU, Bottleneck, HostCpu, Limit, Sampling, Waits
from rowhop.results.run import Run

FEWEST_LOOKS = 10
_SHORTEST_S = 1
_FULL = 0.9
"""Of the cores, the clients or a CPU limit."""
_NEARLY_FULL = 0.75
_DRIVER_FULL = 0.85
_MOST = 0.5
_MUCH = 0.25
_QUEUEING = 0.2
_BACKLOG_US = 100_000
_CONFLICTS = ("40001", "40P01")

_KINDS: dict[Limit, tuple[str, ...]] = {
    "wal": ("lwlock:wal", "io:wal", "ipc:syncrep", "timeout:commitdelay"),
    "io": ("io:", "ipc:bufferio", "lwlock:aio"),
    "locks": (
        *("lock:", "lwlock:", "bufferpin:", "timeout:spindelay", "ipc:safesnapshot"),
        *("ipc:procarraygroupupdate", "ipc:xactgroupupdate"),
    ),
}
"""How their wait events begin. The first kind that fits counts. Versions differ in case."""
_TITLES = {"wal": "the WAL", "io": "I/O", "locks": "locks"}
_FOR_PARALLEL_WORKERS = ("IPC:ExecuteGather", "IPC:MessageQueue", "IPC:Parallel", "IPC:Bg")
_PREDICATE_LOCKS = ("LWLock:Serial", "LWLock:PredicateLock", "LWLock:PerXactPredicate")


def kind_of(wait: str) -> Limit | None:
    return next((kind for kind, starts in _KINDS.items() if wait.lower().startswith(starts)), None)


def main_waits(waits: Waits, most: int = 3) -> str:
    largest = sorted(waits.items(), key=lambda wait: -wait[1])[:most]
    return ", ".join(f"{wait} {share:.0%}" for wait, share in largest if share >= 0.005)


def diagnose(run: Run) -> Bottleneck:
    if not run.attempted or not run.mean_in_flight:
        return _unknown("too little was measured")
    if run.offered_ops_s and not _is_overloaded(run):
        return _rate(run)
    if run.duration_s < _SHORTEST_S:
        return _unknown("the run was too short to tell")
    case = _Case(run, run.mean_in_flight)
    rules = (_conflicts, _driver, _cpu_limit, _full_cores, _waiting, _other_load, _queue, _clients)
    found = next(filter(None, (rule(case) for rule in rules)), None)
    return found or _unknown("; ".join(_observations(case)))


@dataclass(frozen=True)
class _Case:
    run: Run
    in_flight: float

    @property
    def sampling(self) -> Sampling | None:
        """None unless it is enough to go by."""
        seen = self.run.sampling
        enough = seen and seen.looks >= FEWEST_LOOKS and seen.missed_looks <= _MUCH * seen.looks
        return seen if enough else None

    @property
    def at_server(self) -> float:
        """The mean number of calls that had a session, and so were not in a pooler's queue."""
        return min(self.in_flight, self.run.pooler.pool_size or math.inf)

    @cached_property
    def time(self) -> Waits:
        """By wait, its share of the time of those calls. The rest was spent outside the server."""
        if not (seen := self.sampling):
            return {}
        waits = self.run.waits or {}
        if seen.parallel_workers:  # What a leader's workers do stands for its wait for them.
            waits = {w: s for w, s in waits.items() if not w.startswith(_FOR_PARALLEL_WORKERS)}
        active = min(1, (seen.samples - seen.parallel_workers) / seen.looks / self.at_server)
        return {wait: active * s / sum(waits.values()) for wait, s in waits.items() if s}

    def time_in(self, kind: Limit) -> Waits:
        return {wait: share for wait, share in self.time.items() if kind_of(wait) == kind}

    @property
    def host(self) -> HostCpu | None:
        """None unless the server ran on it."""
        host = self.run.host_cpu
        return host if host and host.server_share is not None else None

    @property
    def own_share(self) -> float:
        """Of the cores, what the server and the driver are known to have used for the run."""
        return (self.host.server_share or 0) + (self.host.driver_share or 0) if self.host else 0

    @property
    def busy_share(self) -> float:
        return self.host.busy_share - self.host.low_priority_share if self.host else 0

    @property
    def foreign_share(self) -> float:
        """At most this much of the cores was kept from the run."""
        if self.host and self.host.other_share is not None:
            others = max(0, self.host.other_share - self.host.low_priority_share)
            return others + self.host.steal_share
        return self.busy_share - self.own_share

    @property
    def queued_share(self) -> float:
        """Of the calls' time, that in which their sessions waited for a core."""
        return min(1, (self.host.queued_sessions or 0) / self.at_server) if self.host else 0


def _is_overloaded(run: Run) -> bool:
    """A short run can have a growing backlog, and still meet the on-time rule."""
    delay_us = (run.start_delay_us and run.start_delay_us.p50) or 0
    backlog = delay_us > max(_BACKLOG_US, 2 * (run.service_us.mean or 0))
    return run.fell_behind or backlog or (run.mean_in_flight or 0) >= _FULL * run.clients


def _rate(run: Run) -> Bottleneck:
    if not run.is_on_time:
        late = 1 - (run.on_time_share or 0)
        return _unknown(f"the run mostly kept its rate, but {late:.0%} of its operations were late")
    if run.failed > run.succeeded:
        return _unknown("most operations failed")
    return _limit(
        "rate",
        "the rate that was asked for",
        f"the run kept up with {run.offered_ops_s:,.1f} ops/s, with {run.mean_in_flight:,.2f} of "
        f"its {_count(run.clients, 'client')} busy on average",
    )


def _conflicts(case: _Case) -> Bottleneck | None:
    """A try that was rolled back, and the pause after it, show in no wait event."""
    run = case.run
    conflicts = sum(run.retries_by_sqlstate.get(code, 0) for code in _CONFLICTS)
    wasted = sum(
        (calls.time_share or 0) * calls.retries / (calls.retries + calls.count + calls.failed)
        for calls in run.operations.values()
        if calls.retries
    )
    if not conflicts or wasted * conflicts / run.retries < _MOST:
        return None
    return _limit(
        "locks",
        "conflicts between transactions",
        f"{conflicts:,} tries were rolled back and repeated, for {run.attempted:,} operations",
    )


def _driver(case: _Case) -> Bottleneck | None:
    busy = case.run.driver_busy_share or 0
    if busy < _DRIVER_FULL or case.own_share >= _FULL:
        return None
    processes = _count(case.run.processes, "process", "processes")
    return _limit("driver", "the driver", f"its {processes} worked for {busy:.0%} of the time")


def _cpu_limit(case: _Case) -> Bottleneck | None:
    host = case.host
    if not (host and host.limit_cores and (host.throttled_share or 0) >= _MOST):
        return None
    if case.own_share * host.cores < _NEARLY_FULL * host.limit_cores:
        return None
    return _limit(
        "cpu",
        "the processor",
        f"the server's container used up its limit of {_count(host.limit_cores, 'core')} in "
        f"{host.throttled_share:.0%} of the periods",
    )


def _full_cores(case: _Case) -> Bottleneck | None:
    """It comes before the waits: without a free core, sessions pile up behind any lock."""
    if case.host and case.busy_share >= _FULL and case.foreign_share < _MUCH:
        return _processor(case, case.host)
    return None


def _queue(case: _Case) -> Bottleneck | None:
    """Cores idle for moments even under overload, when all sessions wait for one commit."""
    crowded = case.busy_share >= _NEARLY_FULL and case.queued_share >= _QUEUEING
    if case.host and case.sampling and crowded and case.foreign_share < _MUCH:
        waiting = max(sum(case.time_in(kind).values()) for kind in _KINDS)
        return _processor(case, case.host) if case.queued_share > waiting else None
    return None


def _processor(case: _Case, host: HostCpu) -> Bottleneck:
    if (host.driver_share or 0) > (host.server_share or 0):
        return _limit("driver", "the driver, which shares the server's cores", _cores(case, host))
    return _limit("cpu", "the processor", _cores(case, host))


def _waiting(case: _Case) -> Bottleneck | None:
    if not (seen := case.sampling):
        return None
    kind = max(_KINDS, key=lambda kind: sum(case.time_in(kind).values()))
    waits = case.time_in(kind)
    share = sum(waits.values())
    # Twice the largest standard error that so many looks can have.
    if share < max(_MOST, 0.4 + 1 / math.sqrt(seen.looks)):
        return None
    # A session that was woken but has no core yet still shows its wait.
    sees_all_cores = case.host and not (case.run.standbys or case.host.throttled_share)
    may_lack_cores = not sees_all_cores or case.busy_share >= _FULL
    if may_lack_cores and max(case.time.get(CPU, 0), case.queued_share) >= _MUCH:
        return None
    evidence = f"such waits took {share:.0%} of the calls' time ({main_waits(waits)})"
    if sum(s for wait, s in waits.items() if wait.startswith(_PREDICATE_LOCKS)) > share / 2:
        evidence += ", mostly for the bookkeeping of SERIALIZABLE"
    elif waits.get("IPC:SyncRep", 0) > share / 2:
        evidence += ", mostly for a synchronous standby"
    elif kind == "locks" and seen.idle_in_transaction >= _MOST * seen.looks:
        evidence += ", while sessions of the run sat idle in open transactions"
    if not case.host:
        evidence += "; whether the server had cores to spare is not known"
    elif case.foreign_share >= _MUCH and case.host.other_share is not None:
        evidence += f"; other work also took {case.foreign_share:.0%} of the processor"
    return _limit(kind, _TITLES[kind], evidence)


def _other_load(case: _Case) -> Bottleneck | None:
    """Other programs are no limit if they only fill cores that the run has no use for."""
    host = case.host
    if not host or host.other_share is None or case.busy_share < _FULL:
        return None
    kept_waiting = case.queued_share + host.steal_share * host.cores / case.at_server
    got_enough = case.own_share * host.cores >= _NEARLY_FULL * case.at_server
    if case.foreign_share < _MUCH or kept_waiting < _QUEUEING or got_enough:
        return None
    return _limit("other-load", "other load on the machine", _cores(case, host))


def _clients(case: _Case) -> Bottleneck | None:
    """The calls' time must be accounted for: a sleep or a hidden wait leaves cores idle too."""
    run, host = case.run, case.host
    if not (host and case.sampling) or run.standbys or run.server.citus or run.steady is False:
        return None
    has_room = (
        case.busy_share < _NEARLY_FULL
        and (run.driver_busy_share or 0) < _NEARLY_FULL
        and not host.throttled_share
        and case.foreign_share < _MUCH
    )
    all_busy = case.in_flight >= _NEARLY_FULL * run.clients
    # Cores fall idle while the last calls end.
    ended_together = (run.overrun_s or 0) <= 0.1 * run.duration_s
    waiting = sum(share for wait, share in case.time.items() if kind_of(wait))
    working = case.own_share * host.cores / case.at_server
    if run.clients == 1:  # It queues behind nobody, so its writes and reads are plain work.
        blocked = sum(case.time_in("locks").values())
        working, waiting = working + waiting - blocked, blocked
    if not (has_room and all_busy and ended_together) or waiting >= _MUCH or working < _NEARLY_FULL:
        return None
    what, who = "too few clients", _count(run.clients, "client")
    if case.at_server < case.in_flight:
        what, who = "too small a pool", _count(case.at_server, "server connection")
    idle = f"{who} left {1 - case.busy_share:.0%} of {_count(host.cores, 'core')} idle"
    return _limit("clients", what, f"{idle}, and no kind of wait took most of the time")


def _observations(case: _Case) -> Iterator[str]:
    run, seen = case.run, case.sampling
    if run.fell_behind:
        yield "the run fell behind its rate"
    if seen:
        inside = sum(case.time.values())
        waits = f" ({main_waits(case.time)})" if main_waits(case.time) else ""
        yield f"sessions were active for {inside:.0%} of the calls' time{waits}"
        if (idle := seen.idle_in_transaction / seen.looks / case.at_server) >= _MUCH:
            yield f"they were idle in a transaction for {min(1 - inside, idle):.0%}"
    else:
        yield "there are too few samples of the waits"
    if case.at_server < case.in_flight:
        yield f"{case.in_flight:,.1f} calls shared a pool of {case.at_server:g}"
    yield _cores(case, case.host) if case.host else "the server's CPU time is not known"


def _cores(case: _Case, host: HostCpu) -> str:
    users = {
        "the server": host.server_share,
        "the driver": host.driver_share,
        "other programs": host.other_share,
        "other virtual machines": host.steal_share,
    }
    parts = ", ".join(f"{who} {share:.0%}" for who, share in users.items() if (share or 0) >= 0.01)
    text = f"{_count(host.cores, 'core')} {'was' if host.cores == 1 else 'were'}"
    text += f" {host.busy_share:.0%} busy" + (f" ({parts})" if parts else "")
    if case.queued_share >= _QUEUEING:
        text += f", and calls waited for a core for {case.queued_share:.0%} of their time"
    return text


def _count(number: float, one: str, many: str = "") -> str:
    return f"{number:,g} {one if number == 1 else many or one + 's'}"


def _limit(kind: Limit, what: str, evidence: str) -> Bottleneck:
    return Bottleneck(kind=kind, text=f"The run was limited by {what}: {evidence}.")


def _unknown(evidence: str) -> Bottleneck:
    return Bottleneck(kind="unknown", text=f"What limited the run is unknown: {evidence}.")
