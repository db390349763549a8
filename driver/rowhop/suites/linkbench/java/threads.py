"""Java LinkBench's periodic statistics for each thread, and its progress lines."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from rowhop.results.tally import Interval
from rowhop.suites.linkbench.java import lines as java_lines
from rowhop.suites.linkbench.java.log import JavaLog
from rowhop.suites.linkbench.java.reservoir import Reservoir
from rowhop.suites.linkbench.load_times import OPERATIONS
from rowhop_loader.linkbench.filling import Copied

# Java's order, and then DELETE_LINK, which it leaves out.
_REQUESTER_ROWS = """MULTIGET_LINK GET_LINKS_LIST COUNT_LINK UPDATE_LINK ADD_LINK RANGE_SIZE
    ADD_NODE UPDATE_NODE DELETE_NODE GET_NODE DELETE_LINK"""
_LOADER_ROWS = """LOAD_LINKS_BULK LOAD_COUNTS_BULK LOAD_LINKS_BULK_NLINKS LOAD_COUNTS_BULK_NLINKS
    LOAD_NODE_BULK"""


class _Periodic:
    def __init__(self, threads: int, rows: Sequence[str], log: JavaLog) -> None:
        random = np.random.default_rng(0)
        self.reservoirs = {
            (thread, name): Reservoir(log.options.max_samples, random)
            for thread in range(threads)
            for name in rows
        }
        self._log, self._shbusy_s = log, 0.0

    def show(self, elapsed_s: float, *, last: bool = False) -> None:
        if not last and elapsed_s - self._shbusy_s < self._log.options.display_s:
            return
        duration_ms, now_s = round((elapsed_s - self._shbusy_s) * 1000), int(time.time())
        self._shbusy_s = elapsed_s
        for (thread, name), calls in self.reservoirs.items():
            self._log.info(java_lines.thread_line(thread, name, calls, duration_ms), thread)
            self._log.stream(java_lines.stream_row(thread, name, calls, duration_ms, now_s))
            calls.clear()


class Loaders:
    def __init__(self, threads: int, nodes: int, log: JavaLog) -> None:
        self._periodic = _Periodic(threads, _LOADER_ROWS.split(), log)
        self._nodes, self._every_links, self._log = nodes, log.options.load_progress_links, log
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._rows: Counter[str] = Counter()
        self._ids = 0

    def record(self, copied: Copied) -> None:
        name, reservoirs = OPERATIONS[copied.table], self._periodic.reservoirs
        with self._lock:
            reservoirs[copied.loader, name].add(np.array([round(copied.seconds * 1e6)]))
            if copied.table != "nodetable":
                reservoirs[copied.loader, f"{name}_NLINKS"].add(np.array([copied.rows]))
            before = self._rows["linktable"]
            self._rows[copied.table] += copied.rows
            self._ids += copied.ids
            links, elapsed_s = self._rows["linktable"], time.monotonic() - self._started
            if links // self._every_links > before // self._every_links:
                counts = self._rows["counttable"]
                line = java_lines.load_progress(self._ids, self._nodes, links, counts, elapsed_s)
                self._log.info(line, copied.loader)
            self._periodic.show(elapsed_s)

    def finish(self) -> None:
        self._periodic.show(time.monotonic() - self._started, last=True)


class Requesters:
    def __init__(self, threads: int, requests: int, limit_s: float, log: JavaLog) -> None:
        self._periodic = _Periodic(threads, _REQUESTER_ROWS.split(), log)
        self._threads, self._total, self._limit_s = threads, threads * requests, limit_s
        self._options, self._log = log.options, log
        self._counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._last_reply_ns = np.zeros(threads, np.int64)
        self._done = 0
        self._elapsed_s = self._progress_shbusy_s = 0.0

    def record(self, interval: Interval) -> None:
        reservoirs = self._periodic.reservoirs
        groups = interval.client * len(interval.names) + interval.operation
        order = np.argsort(groups)
        distinct, starts = np.unique(groups[order], return_index=True)
        for group, calls in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            thread, operation = divmod(group, len(interval.names))
            name, counts = interval.names[operation], self._counts[thread]
            reservoirs[thread, name].add(interval.service_us[calls])
            counts["requests"] += len(calls)
            if name == "GET_LINKS_LIST":
                reservoirs[thread, "RANGE_SIZE"].add(interval.rows[calls])
                counts.update(lists=len(calls), history=int(interval.mark[calls].sum()))
            elif name == "MULTIGET_LINK":
                counts["found"] += int(interval.rows[calls].sum())
                counts["asked"] += int(interval.mark[calls].sum())
        replies_ns = interval.sent_ns + 1000 * interval.service_us
        np.maximum.at(self._last_reply_ns, interval.client, replies_ns)
        for failure in interval.failures:
            reservoirs[failure.client, interval.names[failure.operation]].errors += 1
        self._elapsed_s = interval.elapsed_s
        self._show_progress(len(groups))
        self._periodic.show(self._elapsed_s)

    def finish(self) -> None:
        self._periodic.show(self._elapsed_s, last=True)
        for thread in range(self._threads):
            counts, busy_s = self._counts[thread], self._elapsed_s
            if counts["requests"] * self._threads == self._total:  # It may have ended early.
                busy_s -= (self._last_reply_ns.max() - self._last_reply_ns[thread]) / 1e9
            rate = int(counts["requests"] / busy_s) if busy_s > 0 else 0
            self._log.info(
                f"ThreadID = {thread} total requests = {counts['requests']} "
                f"requests/second = {rate} "
                f"found = {counts['found']} not found = {counts['asked'] - counts['found']} "
                f"history queries = {counts['history']}/{counts['lists']}",
                thread,
            )

    def _show_progress(self, calls: int) -> None:
        every, before = self._options.progress_requests, self._done
        self._done += calls
        overdue = self._elapsed_s - self._progress_shbusy_s >= self._options.progress_s
        if overdue or self._done // every > before // every:
            self._progress_shbusy_s = self._elapsed_s
            line = java_lines.request_progress(
                self._done, self._total, self._elapsed_s, self._limit_s
            )
            self._log.info(line)
