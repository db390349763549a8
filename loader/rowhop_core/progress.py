"""How long jobs tell their caller what is going on, without printing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol


class Progress(Protocol):
    def note(self, text: str) -> None:
        """Something that the user should know."""

    def begin(self, step: str, total: int | None) -> None:
        """A step starts; `total` is its amount of work, where that is known."""

    def advance(self, amount: int) -> None:
        """Part of the current step is done. May be called from any thread."""

    def end(self, step: str, seconds: float | None) -> None:
        """The step is over; `seconds` is None if it failed."""


class Silent:
    """A `Progress` that shows nothing."""

    def note(self, text: str) -> None: ...
    def begin(self, step: str, total: int | None) -> None: ...
    def advance(self, amount: int) -> None: ...
    def end(self, step: str, seconds: float | None) -> None: ...


@dataclass
class Steps:
    """Times the steps of a job and announces each."""

    progress: Progress
    seconds: dict[str, float] = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)

    @contextmanager
    def timed(self, step: str, total: int | None = None) -> Iterator[None]:
        self.progress.begin(step, total)
        started = time.monotonic()
        try:
            yield
            self.seconds[step] = round(time.monotonic() - started, 3)
        finally:
            self.progress.end(step, self.seconds.get(step))
