"""Running totals of where this machine's processor time goes. What is hidden is left out."""

import math
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

import psutil

Owner: TypeAlias = Literal["run", "other client", "server"]

COUNTERS = (
    *("server_cpu_us", "other_clients_s", "queued_s", "pooler_s"),
    *("elapsed_s", "idle_s", "steal_s", "low_priority_s", "nr_periods", "nr_throttled"),
)
_PROCESS_CLOCK = 2
"""With a process id, the id that clock_getcpuclockid(3) gives."""
_CGROUPS = Path("/sys/fs/cgroup")


class ServerProcesses:
    """Those of a server on this machine. The server lists them, as scanning /proc is slow."""

    def __init__(self, postmaster: psutil.Process) -> None:
        self._postmaster = postmaster
        self._known: dict[int, psutil.Process] = {}
        self._total_s = 0.0
        self._other_clients, self._queued = _Rises(), _Rises()

    def note_other_clients(self, owners: Mapping[int, Owner]) -> None:
        """Call it often, since a session's time cannot be told from the rest once it has ended."""
        # One that is no longer listed counts until the postmaster has taken over its time.
        self._known = {pid: p for pid, p in self._known.items() if pid in owners or p.is_running()}
        others = (pid for pid, owner in owners.items() if owner == "other client")
        self._other_clients.note({pid: self._cpu_s(pid) for pid in others})

    def counters(self, owners: Mapping[int, Owner]) -> dict[str, float]:
        self.note_other_clients(owners)
        total_s = sum(self._cpu_s(pid) or 0 for pid in {*owners, *self._known})
        try:
            self._total_s = max(self._total_s, total_s + sum(self._postmaster.cpu_times()[:4]))
        except psutil.Error:
            return {}
        totals = {"server_cpu_us": self._total_s * 1e6}
        if ours := [pid for pid, owner in owners.items() if owner == "run"]:
            totals["other_clients_s"] = self._other_clients.total
            if self._queued.note({pid: _queued_s(pid) for pid in ours}):
                totals["queued_s"] = self._queued.total
        return totals

    def _cpu_s(self, pid: int) -> float | None:
        with suppress(psutil.Error, OSError):
            if pid not in self._known:
                self._known[pid] = psutil.Process(pid)
            if psutil.LINUX:  # Its own clock is exact, and far quicker to read than /proc.
                return time.clock_gettime(~pid << 3 | _PROCESS_CLOCK)
            return float(sum(self._known[pid].cpu_times()[:2]))
        return None


class _Rises:
    """Adds up counters of processes that come and go."""

    def __init__(self) -> None:
        self.total = 0.0
        self._last: dict[int, float] = {}

    def note(self, counters: Mapping[int, float | None]) -> bool:
        """Returns whether any was known."""
        known = {pid: value for pid, value in counters.items() if value is not None}
        self.total += sum(max(0, value - self._last.get(pid, 0)) for pid, value in known.items())
        self._last = known
        return bool(known)


def _queued_s(pid: int) -> float | None:
    """For how long it has been ready to run, but without a core. Only Linux tells."""
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[1]) / 1e9
    return None


class Cores:
    """Those that the server may use if it is on this machine, or else those of the driver."""

    def __init__(self, postmaster: psutil.Process | None) -> None:
        driver = psutil.Process()
        self._drivers = _allowed(driver)
        self.numbers = _allowed(postmaster or driver)
        self._cgroup, self.limit = cpu_limit(_cgroups((postmaster or driver).pid))
        self._is_niced = True
        with suppress(psutil.Error):
            self._is_niced = max(driver.nice(), (postmaster or driver).nice()) > 0

    @property
    def driver_runs(self) -> Literal["here", "elsewhere", "partly here"]:
        if self._drivers <= self.numbers:
            return "here"
        return "partly here" if self._drivers & self.numbers else "elsewhere"

    def counters(self) -> dict[str, float]:
        every = psutil.cpu_times(percpu=True)
        if max(self.numbers) >= len(every):  # Some are offline, so the list is not by number.
            return {}

        def total_s(*kinds: str) -> float:
            return math.fsum(getattr(every[n], kind, 0) for n in self.numbers for kind in kinds)

        totals = {
            "elapsed_s": time.monotonic(),
            "idle_s": total_s("idle", "iowait"),
            "steal_s": total_s("steal"),
            "low_priority_s": 0.0 if self._is_niced else total_s("nice"),
        }
        with suppress(OSError, KeyError):
            if self._cgroup:
                stat = dict(map(str.split, (self._cgroup / "cpu.stat").read_text().splitlines()))
                totals |= {name: float(stat[name]) for name in ("nr_periods", "nr_throttled")}
        return totals


def _allowed(process: psutil.Process) -> set[int]:
    with suppress(AttributeError, psutil.Error):  # macOS has no affinity.
        return set(process.cpu_affinity())
    return set(range(os.cpu_count() or 1))


def _cgroups(pid: int) -> list[Path]:
    """The folders of the control groups that may limit its CPU, in versions 1 and 2."""
    folders = []
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(path.lstrip("/"))
                folders += [_CGROUPS / controllers / part for part in (group, *group.parents)]
    return folders


def cpu_limit(cgroups: list[Path]) -> tuple[Path | None, float | None]:
    """The one with the lowest limit, and that limit in cores."""
    limits = {}
    for folder in cgroups:
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError):
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                if quota.isdigit():
                    limits[folder] = int(quota) / int(period)
    return min(limits.items(), key=lambda limit: limit[1]) if limits else (None, None)


def private_poolers() -> list[psutil.Process]:
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.name() == "pgbouncer":
                found.append(child)
    return found
