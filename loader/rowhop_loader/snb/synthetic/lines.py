"""Turns columns into lines: of a table before the cut, and of an update stream after it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rowhop_core.distributions import Integers
from rowhop_loader.snb.synthetic import clock
from rowhop_loader.snb.synthetic.draws import Lists

Column: TypeAlias = NDArray[Any]
"""Whole numbers, strings as objects, or datetime64."""
PERSON_EVENT = 1


def strings(values: Iterable[str]) -> Column:
    return np.array(list(values), dtype=object)


def moments(times: Integers) -> Column:
    return times.astype("datetime64[ms]")


def listed(count: int, owners: Integers, items: Iterable[object]) -> Column:
    """A stream's field of several values, for each of `count` owners."""
    lists: list[list[str]] = [[] for _ in range(count)]
    for owner, item in zip(owners.tolist(), items, strict=True):
        lists[owner].append(str(item))
    return strings(map(";".join, lists))


def tag_lists(tags: Lists, times: Integers) -> Column:
    """Left empty for what goes into the tables, which have files for tags."""
    owners = tags.owners
    streamed = times[owners] >= clock.CUT
    return listed(len(times), owners[streamed], tags.items[streamed].tolist())


@dataclass
class Lines:
    """What one block of persons adds to each file."""

    slices: int
    """The forum stream is gathered in so many stretches of time, to be sorted one by one."""
    tables: dict[str, bytes] = field(default_factory=dict)
    person_events: list[str] = field(default_factory=list)
    forum_events: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    rows: Counter[str] = field(default_factory=Counter)
    streamed: Counter[int] = field(default_factory=Counter)

    def table(self, stem: str, times: Integers, *columns: Column) -> None:
        loaded = times < clock.CUT
        lines = _joined([column[loaded] for column in columns], epoch=False)
        self.rows[stem] = len(lines)
        self.tables[stem] = encoded(lines)

    def events(self, kind: int, times: Integers, person_joined: Integers, *columns: Column) -> None:
        chosen = np.flatnonzero((times >= clock.CUT) & (times < clock.END))
        chosen = chosen[np.argsort(times[chosen], kind="stable")]
        head = [times, person_joined, np.full(len(times), kind)]
        lines = _joined([column[chosen] for column in (*head, *columns)], epoch=True)
        self.streamed[kind] += len(lines)
        if kind == PERSON_EVENT:
            self.person_events += lines
            return
        numbers = (times[chosen] - clock.CUT) * self.slices // (clock.END - clock.CUT)
        present, starts = np.unique(numbers, return_index=True)
        bounds = [*starts.tolist(), len(lines)]
        for at, number in enumerate(present.tolist()):
            self.forum_events[number] += lines[bounds[at] : bounds[at + 1]]


def encoded(lines: Sequence[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()


def encoded_slices(events: Mapping[int, Sequence[str]]) -> dict[int, bytes]:
    return {number: encoded(lines) for number, lines in events.items()}


def _joined(columns: Sequence[Column], *, epoch: bool) -> list[str]:
    return list(map("|".join, zip(*(_spelt(c, epoch=epoch) for c in columns), strict=True)))


def _spelt(column: Column, *, epoch: bool) -> Iterable[str]:
    if column.dtype.kind == "M":
        if epoch:
            column = column.astype("datetime64[ms]").astype(np.int64)
        else:
            zone = "+0000" if column.dtype == "datetime64[ms]" else ""
            return [text + zone for text in np.datetime_as_string(column).tolist()]
    values: list[str] = column.tolist()
    return values if column.dtype == object else map(str, values)
