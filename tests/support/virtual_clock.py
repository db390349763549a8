"""Runs the real loop against the real server, on a clock that moves only when the loop waits.

The test says how long each call takes. So every time is exact, however busy the machine is, and a
run of a minute takes only as long as its calls do. The worker runs on a thread of this process.
"""

import gc
from itertools import count
from multiprocessing import Pipe
from select import select
from threading import Thread

import rowhop
from rowhop.engine import connections, coordinator, explicit, worker
from rowhop.engine.local import LocalWorkers
from rowhop.engine.loop import Loop
from tests.support.runs import assert_adds_up

_REAL_PATIENCE_S = 60


class VirtualClock:
    """Set `seconds(operation, arguments)` to how long a call takes. A run has one worker."""

    def __init__(self, monkeypatch):
        self.seconds = lambda operation, arguments: 0.001
        self._now_ns = self._start_ns = 0
        self._replies_ns = {}
        self._loop, self._numbers = None, count()
        monkeypatch.setattr(coordinator, "LocalWorkers", _WorkerThread)
        monkeypatch.setattr(worker, "Loop", self._new_loop)
        monkeypatch.setattr(connections, "open_session", self._open_session)
        monkeypatch.setattr(gc, "freeze", lambda: None)

    @property
    def elapsed_s(self):
        """Since the phase began."""
        return (self._now_ns - self._start_ns) / 1e9

    def run(self, db, workload, **options):
        """The record of a whole run, with options as `rowhop.run` takes them."""
        number = next(self._numbers)
        places = {"out": db.folder / f"run{number}", "index": f"sqlite:///{db.folder}/runs.db"}
        run = rowhop.run(workload, dsn=db.dsn, processes=1, report=False, **places, **options)
        assert_adds_up(record := run.as_json())
        return record

    def _new_loop(self, *arguments):
        loop = self._loop = Loop(*arguments, clock=lambda: self._now_ns, poll=self._poll)
        run = loop.run

        def run_from_the_start(phase, control):
            self._now_ns = self._start_ns = phase.start_ns
            return run(phase, control)

        loop.run = run_from_the_start
        return loop

    def _open_session(self, target, statements, *, read_only):
        session = explicit.open_session(target, statements, read_only=read_only)
        send = session.send

        def timed_send(statement, arguments):
            unsent = send(statement, arguments)
            if any(statement in (one.forms or [one]) for one in statements):
                seconds = self.seconds(statement.operation, arguments)
                self._replies_ns[session.socket] = self._now_ns + round(seconds * 1e9)
                # One call at a time reaches the server, so that none conflicts by chance.
                _await(session.socket)
            return unsent

        session.send = timed_send
        return session

    def _poll(self, readers, _writers, _errors, timeout_s):
        calls = [socket for socket in readers if socket in self._loop._replies.awaited]
        others = [descriptor for descriptor in readers if descriptor not in calls]
        if self._loop._connecting and others:  # Connecting takes no time.
            return _await(*others), [], []
        until_ns = self._now_ns + round(timeout_s * 1e9)
        self._now_ns = max(self._now_ns, min([until_ns, *map(self._replies_ns.get, calls)]))
        answered = [s for s in calls if self._replies_ns[s] <= self._now_ns and _await(s)]
        return answered + select(others, (), (), 0)[0], [], []


def _await(*descriptors):
    readable = select(descriptors, (), (), _REAL_PATIENCE_S)[0]
    assert readable, "the real server did not answer"
    return readable


class _WorkerThread(LocalWorkers):
    def start(self):
        [assignment] = self._assignments
        ours, theirs = Pipe()

        def work():
            with theirs:
                worker.main(assignment, self.tickets, theirs)

        self.pipes.append(ours)
        self._thread = Thread(target=work, daemon=True)
        self._thread.start()

    def loss(self, index):
        return "The worker's thread died."

    def close(self):
        super().close()
        self._thread.join(_REAL_PATIENCE_S)
