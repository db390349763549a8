"""The latencies of a LinkBench load's batches."""

import threading

import numpy as np

from rowhop.results.latency import Latency
from rowhop.results.run import Timings
from rowhop_loader.linkbench.filling import Copied

OPERATIONS = {
    "nodetable": "LOAD_NODE_BULK",
    "linktable": "LOAD_LINKS_BULK",
    "counttable": "LOAD_COUNTS_BULK",
}


class LoadTimes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latencies = {table: Latency() for table in OPERATIONS}

    def record(self, copied: Copied) -> None:
        with self._lock:
            self._latencies[copied.table].record(np.array([round(copied.seconds * 1e6)]))

    def operations(self) -> dict[str, Timings]:
        return {OPERATIONS[table]: times.timings() for table, times in self._latencies.items()}
