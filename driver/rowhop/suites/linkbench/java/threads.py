"""Java LinkBench's periodic statistics for each thread, and its progress lines."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rowhop.results.tally import Interval
from rowhop.suites.linkbench.java import lines as java_lines
from rowhop.suites.linkbench.java.config import LogOptions
from rowhop.suites.linkbench.java.reservoir import Reservoir
from rowhop.suites.linkbench.load_times import OPERATIONS
from rowhop_loader.linkbench.filling import Copied

# Java's order, and then DELETE_LINK, which it leaves out.
_REQUESTER_ROWS = """MULTIGET_LINK GET_LINKS_LIST COUNT_LINK UPDATE_LINK ADD_LINK RANGE_SIZE
    ADD_NODE UPDATE_NODE DELETE_NODE GET_NODE DELETE_LINK"""
_LOADER_ROWS = """LOAD_LINKS_BULK LOAD_COUNTS_BULK LOAD_LINKS_BULK_NLINKS LOAD_COUNTS_BULK_NLINKS
    LOAD_NODE_BULK"""


@dataclass(frozen=True)
class Sinks:
    log: Callable[[str, int | None], None]
    """Takes a message and its thread, or None for `main`."""
    stream: Callable[[str], None]
    """Takes a row of the -csvstream file."""


class _Periodic:
    def __init__(
        self, threads: int, rows: Sequence[str], options: LogOptions, sinks: Sinks
    ) -> None:
        random = np.random.default_rng(0)
        self.reservoirs = {
            (thread, name): Reservoir(options.max_samples, random)
            for thread in range(threads)
            for name in rows
        }
        self._every_s, self._sinks = options.display_s, sinks
        self._shown_s = 0.0

    def show(self, elapsed_s: float, *, last: bool = False) -> None:
        if not last and elapsed_s - self._shown_s < self._every_s:
            return
        duration_ms, now_s = round((elapsed_s - self._shown_s) * 1000), int(time.time())
        self._shown_s = elapsed_s
        for (thread, name), own in self.reservoirs.items():
            self._sinks.log(java_lines.thread_line(thread, name, own, duration_ms), thread)
            self._sinks.stream(java_lines.stream_row(thread, name, own, duration_ms, now_s))
            own.clear()


class Loaders:
    def __init__(self, threads: int, nodes: int, options: LogOptions, sinks: Sinks) -> None:
        self._periodic = _Periodic(threads, _LOADER_ROWS.split(), options, sinks)
        self._nodes, self._every_links, self._sinks = nodes, options.load_progress_links, sinks
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._rows: Counter[str] = Counter()
        self._ids = 0

    def record(self, copied: Copied) -> None:
        name, own = OPERATIONS[copied.table], self._periodic.reservoirs
        with self._lock:
            own[copied.loader, name].add(np.array([round(copied.seconds * 1e6)]))
            if copied.table != "nodetable":
                own[copied.loader, f"{name}_NLINKS"].add(np.array([copied.rows]))
            before = self._rows["linktable"]
            self._rows[copied.table] += copied.rows
            self._ids += copied.ids
            links, elapsed_s = self._rows["linktable"], time.monotonic() - self._started
            if links // self._every_links > before // self._every_links:
                counts = self._rows["counttable"]
                line = java_lines.load_progress(self._ids, self._nodes, links, counts, elapsed_s)
                self._sinks.log(line, copied.loader)
            self._periodic.show(elapsed_s)

    def finish(self) -> None:
        self._periodic.show(time.monotonic() - self._started, last=True)


class Requesters:
    def __init__(
        self, threads: int, requests: int, limit_s: float, options: LogOptions, sinks: Sinks
    ) -> None:
        self._periodic = _Periodic(threads, _REQUESTER_ROWS.split(), options, sinks)
        self._threads, self._total, self._limit_s = threads, threads * requests, limit_s
        self._options, self._sinks = options, sinks
        self._counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._last_reply_ns = np.zeros(threads, np.int64)
        self._done = 0
        self._elapsed_s = self._progress_shown_s = 0.0

    def record(self, interval: Interval) -> None:
        own = self._periodic.reservoirs
        groups = interval.client * len(interval.names) + interval.operation
        order = np.argsort(groups)
        found, starts = np.unique(groups[order], return_index=True)
        for group, calls in zip(found.tolist(), np.split(order, starts[1:]), strict=False):
            thread, operation = divmod(group, len(interval.names))
            name, counts = interval.names[operation], self._counts[thread]
            own[thread, name].add(interval.service_us[calls])
            counts["requests"] += len(calls)
            if name == "GET_LINKS_LIST":
                own[thread, "RANGE_SIZE"].add(interval.rows[calls])
                counts.update(lists=len(calls), history=int(interval.mark[calls].sum()))
            elif name == "MULTIGET_LINK":
                counts.update(found=int(interval.rows[calls].sum()))
                counts.update(asked=int(interval.mark[calls].sum()))
        replies_ns = interval.sent_ns + 1000 * interval.service_us
        np.maximum.at(self._last_reply_ns, interval.client, replies_ns)
        for failure in interval.failures:
            own[failure.client, interval.names[failure.operation]].errors += 1
        self._elapsed_s = interval.elapsed_s
        self._show_progress(len(groups))
        self._periodic.show(self._elapsed_s)

    def finish(self) -> None:
        self._periodic.show(self._elapsed_s, last=True)
        for thread in range(self._threads):
            counts, own_s = self._counts[thread], self._elapsed_s
            if counts["requests"] * self._threads == self._total:  # It may have ended early.
                own_s -= (self._last_reply_ns.max() - self._last_reply_ns[thread]) / 1e9
            rate = int(counts["requests"] / own_s) if own_s > 0 else 0
            self._sinks.log(
                f"ThreadID = {thread} total requests = {counts['requests']} "
                f"requests/second = {rate} "
                f"found = {counts['found']} not found = {counts['asked'] - counts['found']} "
                f"history queries = {counts['history']}/{counts['lists']}",
                thread,
            )

    def _show_progress(self, calls: int) -> None:
        every, before = self._options.progress_requests, self._done
        self._done += calls
        overdue = self._elapsed_s - self._progress_shown_s >= self._options.progress_s
        if overdue or self._done // every > before // every:
            self._progress_shown_s = self._elapsed_s
            line = java_lines.request_progress(
                self._done, self._total, self._elapsed_s, self._limit_s
            )
            self._sinks.log(line, None)
