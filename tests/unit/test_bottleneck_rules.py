"""The rules that name a run's limit, on evidence that is written down here."""

from threading import Event

import pytest

from rowhop.results.bottleneck import diagnose, kind_of
from rowhop.runner import explaining
from rowhop.server import processor, waits
from rowhop.suites import stored_runs
from tests.support.simulated_runs import example

OLD = stored_runs.parse(example())
UNSCHEDULED = dict.fromkeys(["offered_ops_s", "on_time_share", "on_time_rule_met"])
SCHEDULED = {"offered_ops_s": 100, "on_time_share": 1, "on_time_rule_met": True}
WAL, ROW, READ = "LWLock:WALWrite", "Lock:transactionid", "IO:DataFileRead"


def cores(server, driver=0.02, other=0.01, queued=0, steal=0, **more):
    """Shares of two cores, and the mean number of sessions that waited for one."""
    return {
        "cores": 2,
        "busy_share": min(1, (server or 0) + driver + (other or 0) + steal),
        "server_share": server,
        "driver_share": driver,
        "other_share": other,
        "steal_share": steal,
        "queued_sessions": queued,
    } | more


def pool(size):
    return {"mode": "transaction", "private": bool(size), "pool_size": size, "prepared": True}


def recorded(clients, sessions, host, *, looks=400, workers=0, idle=0, missed=0, **fields):
    """`sessions` gives the mean number of active sessions for each wait."""
    active = sum(sessions.values())
    sampling = {
        "looks": looks,
        "missed_looks": missed,
        "samples": round(active * looks),
        "parallel_workers": workers * looks,
        "idle_in_transaction": idle * looks,
        "step_s": 1,
        "over_time": {},
    }
    usual = {
        "clients": clients,
        "processes": 1,
        "mean_in_flight": 0.98 * clients,
        "waits": {wait: count / active for wait, count in sessions.items()},
        "sampling": sampling,
        "host_cpu": host,
        "driver_busy_share": 2 * host["driver_share"] / fields.get("processes", 1),
    }
    return stored_runs.parse(example(**UNSCHEDULED | usual | fields))


REMOTE = cores(None, other=None, queued=None)
CASES = {
    "keeps its rate": ("rate", 8, {ROW: 0.5}, cores(0.1), SCHEDULED | {"mean_in_flight": 0.6}),
    "keeps its rate but for a stall": (
        "unknown", 8, {ROW: 0.5}, cores(0.1),
        SCHEDULED | {"mean_in_flight": 1, "on_time_share": 0.8, "on_time_rule_met": False},
    ),
    "falls behind": ("locks", 8, {ROW: 7}, cores(0.1), SCHEDULED | {"fell_behind": True}),
    "is on time with every client busy": ("wal", 8, {WAL: 7}, cores(0.1), SCHEDULED),
    "waits for rows": ("locks", 8, {ROW: 6, WAL: 1}, cores(0.2), {}),
    "waits for reads": ("io", 8, {READ: 6, "CPU": 1}, cores(0.4), {}),
    "waits for a standby": ("wal", 8, {"IPC:SyncRep": 7}, cores(0.1), {}),
    "waits for a bit of everything": ("unknown", 8, {ROW: 3, WAL: 2, READ: 2}, cores(0.2), {}),
    "has too few looks": ("unknown", 8, {ROW: 7.8}, cores(0.1), {"looks": 9}),
    "has few looks at a clear case": ("locks", 8, {ROW: 7}, cores(0.1), {"looks": 12}),
    "has few looks at a close case": ("unknown", 8, {ROW: 4.5}, cores(0.1), {"looks": 12}),
    "lost its monitor": ("unknown", 8, {ROW: 7}, cores(0.1), {"missed": 400}),
    "is very short": ("unknown", 8, {"CPU": 7}, cores(0.95), {"duration_s": 0.3}),
    "fills the cores": ("cpu", 8, {"CPU": 7}, cores(0.8, 0.18, queued=5), {}),
    "piles up on full cores": ("cpu", 64, {WAL: 45, "CPU": 9}, cores(0.8, 0.18, queued=9), {}),
    "queues for cores": ("cpu", 8, {"CPU": 3, WAL: 1}, cores(0.62, 0.2, queued=2.5), {}),
    "fills the driver": ("driver", 8, {"CPU": 0.4}, cores(0.2, 0.48), {}),
    "fills the cores with drivers": ("driver", 8, {"CPU": 1}, cores(0.3, 0.68), {"processes": 2}),
    "fills a lone driver": ("driver", 8, {"CPU": 1}, REMOTE, {"driver_busy_share": 0.97}),
    "fills its container": (
        "cpu", 8, {"CPU": 7}, cores(0.24, limit_cores=0.5, throttled_share=0.95), {}
    ),
    "shares its container": (
        "unknown", 1, {"CPU": 0.9}, cores(0.05, other=0.2, limit_cores=0.5, throttled_share=1), {}
    ),
    "is crowded out": ("other-load", 4, {"CPU": 3.7}, cores(0.4, other=0.58, queued=3), {}),
    "is robbed by the hypervisor": ("other-load", 2, {"CPU": 1.9}, cores(0.5, steal=0.45), {}),
    "has a neighbour on a spare core": (
        "unknown", 1, {"CPU": 0.8}, cores(0.4, 0.08, other=0.5, queued=0.25), {}
    ),
    "has a neighbour that gives way": (
        "clients", 1, {"CPU": 0.8}, cores(0.4, 0.08, other=0.5, low_priority_share=0.5), {}
    ),
    "waits for a lock beside other load": ("locks", 8, {ROW: 7}, cores(0.02, other=0.95), {}),
    "seems to wait, but lacks cores": (
        "other-load", 8, {WAL: 5, "CPU": 2}, cores(0.2, other=0.78, queued=4), {}
    ),
    "sleeps beside other load": ("unknown", 8, {"CPU": 0.1}, cores(0.02, other=0.95), {}),
    "cannot tell who else is busy": (
        "unknown", 4, {"CPU": 3.7}, cores(0.4, other=None, queued=3, busy_share=1), {}
    ),
    "has one client": ("clients", 1, {"CPU": 0.7}, cores(0.35, 0.14), {}),
    "has one client that commits": ("clients", 1, {"CPU": 0.5, WAL: 0.3}, cores(0.25, 0.1), {}),
    "has one client and a long tail": ("unknown", 1, {"CPU": 0.9}, cores(0.45), {"overrun_s": 60}),
    "has one client and two levels": ("unknown", 1, {"CPU": 0.9}, cores(0.45), {"steady": False}),
    "sleeps without a wait event": ("unknown", 1, {"CPU": 0.97}, cores(0.01), {}),
    "sleeps in the server": ("unknown", 4, {"Timeout:PgSleep": 3.9}, cores(0.01), {}),
    "sleeps in a transaction": ("unknown", 4, {"CPU": 0.1}, cores(0.02), {"idle": 3}),
    "waits for its client": ("unknown", 4, {"Client:ClientRead": 3.5}, cores(0.05), {}),
    "computes on a remote server": ("unknown", 8, {"CPU": 7.5}, REMOTE, {}),
    "waits on a remote server": ("locks", 8, {ROW: 7}, REMOTE, {}),
    "waits and computes on a remote server": ("unknown", 8, {WAL: 4.5, "CPU": 3}, REMOTE, {}),
    "has a small pool": ("clients", 32, {"CPU": 0.9}, cores(0.45), {"pooler": pool(1)}),
    "waits in a small pool": ("locks", 32, {ROW: 3.5}, cores(0.05), {"pooler": pool(4)}),
    "queues in an unknown pool": ("unknown", 32, {"CPU": 0.9}, cores(0.45), {"pooler": pool(None)}),
    "reads in parallel": (
        "io", 1, {"IPC:ExecuteGather": 1, READ: 1.4, "CPU": 0.6}, cores(0.3), {"workers": 2}
    ),
    "computes in parallel, and reads a little": (
        "unknown", 1, {READ: 1, "CPU": 4}, REMOTE, {"workers": 4}
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_a_run_that(case):
    kind, clients, sessions, host, more = CASES[case]
    found = diagnose(recorded(clients, sessions, host, **more))
    assert found.kind == kind, found.text


@pytest.mark.parametrize(
    ("run", "sentence"),
    [
        (
            (8, {"LWLock:SerializableXactHash": 4.7, "LWLock:PredicateLockManager": 1.18}, REMOTE),
            "The run was limited by locks: such waits took 75% of the calls' time "
            "(LWLock:SerializableXactHash 60%, LWLock:PredicateLockManager 15%), mostly for the "
            "bookkeeping of SERIALIZABLE; whether the server had cores to spare is not known.",
        ),
        (
            (4, {"CPU": 3.7}, cores(0.4, other=0.58, queued=2.94)),
            "The run was limited by other load on the machine: 2 cores were 100% busy (the server "
            "40%, the driver 2%, other programs 58%), and calls waited for a core for 75% of "
            "their time.",
        ),
    ],
)
def test_the_sentence_gives_its_evidence(run, sentence):
    assert diagnose(recorded(*run)).text == sentence


def test_a_backlog_is_not_keeping_up_although_nothing_is_late_yet():
    run = recorded(8, {ROW: 4}, cores(0.1), **SCHEDULED, mean_in_flight=4.2)
    assert diagnose(run).kind == "rate"
    delayed = run.replace(start_delay_us=run.start_delay_us.replace(p50=400_000))
    assert diagnose(delayed).kind == "locks"


@pytest.mark.parametrize(
    ("time_share", "code", "kind"),
    [(0.9, "40001", "locks"), (0.1, "40001", "cpu"), (0.9, "08006", "cpu")],
)
def test_retries_are_the_limit_only_if_conflicts_waste_most_of_the_time(time_share, code, kind):
    run = recorded(8, {"CPU": 7}, cores(0.9), retries=3000, retries_by_sqlstate={code: 3000})
    retried = run.operations["INS2"].replace(count=1000, retries=3000, time_share=time_share)
    assert diagnose(run.replace(operations=run.operations | {"INS2": retried})).kind == kind


def test_waits_have_one_kind_in_every_version():
    kinds = {
        "wal": ["IO:WALSync", "IO:WalSync", "LWLock:WALInsert"],
        "io": ["IO:BufFileWrite", "IO:AioIoCompletion", "IPC:BufferIO", "IPC:BufferIo"],
        "locks": ["Lock:tuple", "LWLock:BufferContent", "BufferPin:BufferPin"],
        None: ["CPU", "Client:ClientWrite", "Extension:Extension"],
    }
    assert {kind: {kind_of(w) for w in names} for kind, names in kinds.items()} == {
        kind: {kind} for kind in kinds
    }


def test_an_older_run_has_none_of_it_and_gains_no_field():
    assert (OLD.bottleneck, OLD.waits, OLD.operations["IS1"].waits) == (None, None, None)
    assert not {"bottleneck", "waits", "not_seen"} & OLD.as_json().keys()


def test_hours_of_looks_stay_small_and_lose_no_sample(monkeypatch):
    now_s, measuring = 0, Event()
    monkeypatch.setattr(waits.time, "monotonic", lambda: now_s)

    def server(_):
        wait = ROW if now_s >= 3600 else f"IO:{now_s % 10}"
        return [
            ("active", wait, False, waits.mark(1) + "S"),
            ("idle in transaction", None, False, ""),
        ]

    sampler = waits.Sampler([server], "name", ["A", "B"], measuring)
    sampler.look()
    assert not sampler.stretches
    measuring.set()
    for now_s in range(7200):  # noqa: B007
        sampler.look()
    assert len(sampler.stretches) <= 1000
    assert {seen.operation for s in sampler.stretches for seen in s.active} == {"B"}
    seen = explaining.sampling([(s.start_s, s) for s in sampler.stretches], 7200, 0)
    assert (seen.looks, seen.samples, seen.idle_in_transaction) == (7200, 7200, 7200)
    assert (seen.step_s, seen.over_time[ROW]) == (60, [0] * 60 + [1] * 60)
    assert len(seen.over_time) == 7
    assert sum(line[0] for line in seen.over_time.values()) == pytest.approx(1, abs=0.04)


def test_the_lowest_cpu_limit_of_either_version_of_cgroups_counts(tmp_path):
    files = {
        "free/cpu.max": "max 100000\n",
        "two/cpu.max": "200000 100000\n",
        "old_free/cpu.cfs_quota_us": "-1\n",
        "old_free/cpu.cfs_period_us": "100000\n",
        "half/cpu.cfs_quota_us": "50000\n",
        "half/cpu.cfs_period_us": "100000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    free, old_free, two, half = (tmp_path / name for name in ("free", "old_free", "two", "half"))
    assert processor.cpu_limit([free, old_free, tmp_path / "absent"]) == (None, None)
    assert processor.cpu_limit([free, two]) == (two, 2)
    assert processor.cpu_limit([two, half]) == (half, 0.5)
