"""What a crash test needs for any benchmark: a journal of writes, and a check of the settings."""

import pickle
from collections.abc import Iterator, Sequence
from typing import IO

from rowhop.results.samples import Write
from rowhop.server import telemetry
from rowhop_core.database import Connection, scalar
from rowhop_loader import upkeep

_LONGEST_CHECKPOINT_GAP_S = 600


class Journal:
    """Every write of a run, kept in a file. One that got no answer, or an error, is unknown."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.acknowledged = self.unknown = 0

    def add(self, names: Sequence[str], writes: Sequence[Write]) -> None:
        pickle.dump([(names[write.operation], write) for write in writes], self._file)
        self.acknowledged += sum(write.rows is not None for write in writes)
        self.unknown += sum(write.rows is None for write in writes)

    def __iter__(self) -> Iterator[tuple[str, Write]]:
        self._file.seek(0)
        while self._file.read(1):
            self._file.seek(-1, 1)
            yield from pickle.load(self._file)


def unsafe_settings(conn: Connection, schema: str) -> list[str]:
    """The settings that would lose data in a power cut, though not when processes are killed."""
    unsafe = [f"{name} is off" for name in telemetry.describe(conn).durability_off]
    gap_s = scalar(
        conn, "SELECT setting::integer FROM pg_settings WHERE name = 'checkpoint_timeout'"
    )
    if gap_s > _LONGEST_CHECKPOINT_GAP_S:
        unsafe.append(f"checkpoint_timeout is {gap_s} s, more than ten minutes")
    return unsafe + [f"table {name} is unlogged" for name in upkeep.unlogged_tables(conn, schema)]
