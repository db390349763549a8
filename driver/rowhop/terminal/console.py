"""Shows progress on standard error."""

import threading
import time

import click
from rich import progress as bars
from rich.console import Console

from rowhop.results.tally import ProgressSample
from rowhop.terminal import hangups

_QUIET_S = 5.0


class Reporter:
    """Bars on a terminal; plain lines anywhere else, such as a log file."""

    def __init__(self, *, show_steps: bool = True) -> None:
        self._console = Console(stderr=True)
        self._show_steps = show_steps
        self._bar: bars.Progress | None = None
        self._lock = threading.Lock()
        self._step, self._done, self._shown_at = "", 0, 0.0
        self._total: int | None = None

    def note(self, text: str) -> None:
        click.echo(text, err=True)

    def begin(self, step: str, total: int | None) -> None:
        hangups.begin_step()
        self._step, self._total, self._done, self._shown_at = step, total, 0, time.monotonic()
        if self._console.is_terminal:
            self._bar = bars.Progress(
                bars.TextColumn("{task.description:<9}"),
                bars.BarColumn(),
                bars.TaskProgressColumn(),
                bars.TimeElapsedColumn(),
                console=self._console,
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(step, total=total)
            self._bar.start()

    def advance(self, amount: int) -> None:
        with self._lock:
            self._done += amount
            if self._bar:
                self._bar.update(self._bar.task_ids[0], completed=self._done)
            elif time.monotonic() - self._shown_at >= _QUIET_S:
                self._shown_at = time.monotonic()
                done = f"{self._done / self._total:.0%}" if self._total else f"{self._done:,}"
                self.note(f"{self._step:<9} {done:>8}")

    def end(self, step: str, seconds: float | None) -> None:
        hangups.end_step()
        self._stop_bar()
        if seconds is not None and self._show_steps:
            self.note(f"{step:<9} {seconds:6.1f} s")

    def result(self, text: str) -> None:
        """Print a result in mid-step, without drawing over the bar."""
        self._stop_bar()
        click.echo(text)

    def pulse(self, phase: str, sample: ProgressSample) -> None:
        p50, p99 = sample.service_us.p50, sample.service_us.p99
        latency = "no data"
        if p50 is not None and p99 is not None:
            latency = f"p50 {p50 / 1000:.3f} ms, p99 {p99 / 1000:.3f} ms"
        late = "" if sample.late is None else f", {sample.late:,} late"
        self.note(
            f"{phase} {sample.elapsed_s:4.0f} s: {sample.ops_s:,.0f} ops/s, {latency}, "
            f"{sample.failed:,} failed, {sample.retries:,} retries{late}"
        )

    def _stop_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
