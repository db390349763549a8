"""One client's places in lists that were too long for one page."""

from typing import TypeAlias

from rowhop.engine.contract import Statement

Key: TypeAlias = tuple[Statement, int, int]
"""The statement that reads a list, with the list's id1 and link type."""

CAPACITY = 2048


class Cursors:
    """`chance` is always a uniform number from 0 to 1, which picks one cursor."""

    def __init__(self) -> None:
        self._keys: list[Key] = []
        self._times: dict[Key, int] = {}

    def __bool__(self) -> bool:
        return bool(self._keys)

    def pick(self, chance: float) -> tuple[Key, int]:
        key = self._keys[int(chance * len(self._keys))]
        return key, self._times[key]

    def add(self, key: Key, time_ms: int, chance: float) -> None:
        if key not in self._times:
            if len(self._keys) == CAPACITY:
                self.drop(self.pick(chance)[0])
            self._keys.append(key)
            self._times[key] = time_ms

    def move(self, key: Key, time_ms: int) -> None:
        if key in self._times:  # Another read of the same cursor may have dropped it.
            self._times[key] = time_ms

    def drop(self, key: Key) -> None:
        if self._times.pop(key, None) is not None:
            self._keys.remove(key)
