"""Where the `linkbench` command writes: its log, on standard output, and its two CSV files."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import click

from rowhop.results.run import Timings
from rowhop.results.tally import ProgressSample
from rowhop.suites.linkbench.java import lines as java_lines
from rowhop.suites.linkbench.java.config import LEVELS, LogOptions
from rowhop.terminal import hangups
from rowhop.terminal.outlets import BRIEF_WAIT_S, Outlet


class JavaLog:
    """It also shows the progress of loads and runs."""

    def __init__(
        self,
        options: LogOptions,
        files: ExitStack,
        log: Path | None,
        stats: Path | None,
        stream: Path | None,
    ) -> None:
        self.options, self._files = options, files
        self._paths = {"log": log, "stats": stats, "stream": stream}
        self._open: dict[str, Outlet | None] = {}
        self._unopened: list[str] = []
        # Finds a path that cannot be written now, and empties no earlier results before there
        # are new ones.
        for path in filter(None, self._paths.values()):
            path.open("a").close()

    def say(self, level: str, message: str, thread: int | None = None) -> None:
        if LEVELS.index(level) >= LEVELS.index(self.options.level):
            name = "main" if thread is None else f"Thread-{thread}"
            now = datetime.now().astimezone()
            for part in message.splitlines():
                line = java_lines.log_line(level, now, name, part, of_2016=self.options.of_2016)
                click.echo(line)
                self._write("log", [line])

    def info(self, message: str, thread: int | None = None) -> None:
        self.say("INFO", message, thread)

    def stream(self, row: str) -> None:
        self._write("stream", [row])

    def statistics(self, operations: Mapping[str, Timings], threads: int) -> None:
        """A phase's final lines, and its part of the -csvstats file."""
        shown, hdr = None if self.options.of_2016 else threads, self.options.hdr
        for line in java_lines.final_lines(operations, shown, hdr=hdr):
            self.info(line)
        self._write("stats", java_lines.csv_stats(operations, shown, hdr=hdr))

    def losses(self) -> list[str]:
        """Waits for the files to be written; returns what to say of those that are incomplete."""
        opened = [outlet for outlet in self._open.values() if outlet is not None]
        for outlet in opened:
            outlet.drain()
        return [*self._unopened, *(outlet.loss for outlet in opened if outlet.loss)]

    def note(self, text: str) -> None:
        self.info(text)

    def begin(self, step: str, total: int | None) -> None:
        hangups.begin_step()

    def end(self, step: str, seconds: float | None) -> None:
        hangups.end_step()
        if seconds is not None:
            self.info(f"Step {step} took {seconds:.1f} seconds")

    def advance(self, amount: int) -> None: ...
    def pulse(self, phase: str, sample: ProgressSample) -> None: ...

    def _write(self, kind: str, lines: Iterable[str]) -> None:
        path = self._paths[kind]
        if path is None:
            return
        if kind not in self._open:
            self._open[kind] = self._outlet(path, append=kind == "log")
            if kind == "stream":
                lines = [java_lines.STREAM_HEADER, *lines]
        if (outlet := self._open[kind]) is not None:
            outlet.write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))

    def _outlet(self, path: Path, *, append: bool) -> Outlet | None:
        try:
            file = self._files.enter_context(path.open("ab" if append else "wb", buffering=0))
        except OSError as error:
            self._unopened.append(f"{path} could not be written: {error.strerror}.")
            return None
        outlet = Outlet(file.fileno(), str(path))
        self._files.callback(outlet.drain, BRIEF_WAIT_S)
        return outlet
