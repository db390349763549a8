"""How much work was done within the measuring window, whose end is known only afterwards."""

from array import array

import numpy as np

from rowhop.results.latency import Integers


class _Calls:
    """Sums up calls, and keeps only those that may turn out to end after the window."""

    def __init__(self) -> None:
        self._count = self._total_ns = 0
        self._recent: Integers = np.empty((2, 0), dtype=np.int64)

    def add(self, sent: Integers, ended: Integers, open_at_ns: int) -> None:
        self._count += len(sent)
        self._total_ns += int((ended - sent).sum())
        recent = np.concatenate([self._recent, [sent, ended]], axis=1)
        self._recent = recent[:, recent[1] > open_at_ns]

    def before(self, end_ns: int) -> tuple[float, int]:
        """Their number and their total time, each call counting as far as it lies before then."""
        sent, ended = self._recent[:, self._recent[1] > end_ns]
        beyond_ns = ended - np.maximum(sent, end_ns)
        shares = np.where(sent >= end_ns, 1, beyond_ns / np.maximum(1, ended - sent))
        return self._count - float(shares.sum()), self._total_ns - int(beyond_ns.sum())


class Window:
    """Its figures are set by `close`. `open_at_ns` is any time at which it was still open."""

    def __init__(self) -> None:
        self.length_s = self.throughput_ops_s = self.mean_in_flight = 0.0
        self.each_second = array("q")
        """The successes that ended in each whole second."""
        self._successes, self._others = _Calls(), _Calls()

    def add_second(self, sent: Integers, ended: Integers, open_at_ns: int) -> None:
        """The successes that ended in the next second."""
        self.each_second.append(len(sent))
        self._successes.add(sent, ended, open_at_ns)

    def add_unsuccessful(self, sent: Integers, ended: Integers, open_at_ns: int) -> None:
        self._others.add(sent, ended, open_at_ns)

    def close(self, start_ns: int, end_ns: int) -> None:
        self.length_s = (end_ns - start_ns) / 1e9
        del self.each_second[int(self.length_s) :]
        if self.length_s:
            done, busy_ns = self._successes.before(end_ns)
            busy_ns += self._others.before(end_ns)[1]
            self.throughput_ops_s = done / self.length_s
            self.mean_in_flight = busy_ns / 1e9 / self.length_s
