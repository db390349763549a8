"""The walk of short reads that follows each complex read, fed by the ids in earlier results."""

from array import array
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, cycle, islice
from operator import itemgetter
from random import Random

from rowhop.engine.contract import Rows, Script, Statement
from rowhop.suites.snb.operations import OPERATIONS

BUFFER_IDS = 1024
_DECK = 625  # At the standard dissipation, every chance is a whole number of 625ths.
_WALKS_COUNTED = 1600 * _DECK  # Dealing more would hold up the start of a run.
_CHAINS = (("IS1", "IS2", "IS3"), ("IS4", "IS5", "IS6", "IS7"))

# The result column of each read that feeds either buffer.
_PERSON_FIELDS = {
    "IC1": "friendId",
    **dict.fromkeys(["IC2", "IC3", "IC7", "IC8", "IC9", "IC10", "IC11", "IC12"], "personId"),
    "IS2": "originalPostAuthorId",
    "IS3": "personId",
    "IS5": "personId",
    "IS6": "moderatorId",
    "IS7": "replyAuthorId",
}
_MESSAGE_FIELDS = {
    **dict.fromkeys(["IC2", "IC7", "IC9"], "messageId"),
    **dict.fromkeys(["IC8", "IS7"], "commentId"),
}
_PERSON_ID, _MESSAGE_ID = (
    {name: itemgetter(OPERATIONS[name].result.index(field)) for name, field in fields.items()}
    for fields in (_PERSON_FIELDS, _MESSAGE_FIELDS)
)
_MESSAGE_AND_ROOT = itemgetter(
    *map(OPERATIONS["IS2"].result.index, ["messageId", "originalPostId"])
)


@dataclass(frozen=True)
class SpareIds:
    """Ids from the loaded data, for a short read that finds none left from earlier results."""

    persons: Sequence[int] = ()
    messages: Sequence[int] = ()


def chain_counts(seed: int, dissipation: float) -> Iterator[int]:
    """How many chains each walk has.

    They are dealt from a shuffled deck that has the official distribution, so that even a short
    run gets the official mix. Independent draws would move it by a percent or so.
    """
    chances = _chances_of_reaching(dissipation)
    deck = [sum(chance * _DECK > card + 0.5 for chance in chances) for card in range(_DECK)]
    random = Random(seed)
    while True:
        random.shuffle(deck)
        yield from deck


class WalkLengths:
    """Counts the short reads of the walks that a seed deals, if none ends for want of ids."""

    def __init__(self, selected: Collection[str], seed: int, dissipation: float) -> None:
        person, message = (sum(name in selected for name in names) for names in _CHAINS)
        deck = list(islice(chain_counts(seed, dissipation), _DECK))
        self._mean = sum(deck) / _DECK * (person + message) / 2
        # Walks start with either chain in turn, and one of an odd length has that one more often.
        lengths = (
            chains // 2 * (person + message) + chains % 2 * first
            for chains, first in zip(chain_counts(seed, dissipation), cycle([person, message]))
        )
        self._undealt, self._totals = accumulate(lengths), array("q", [0])

    def total(self, walks: int) -> int:
        """In so many walks from the start. Beyond the first million, each counts with the mean."""
        if not self._mean:
            return 0
        counted = min(walks, _WALKS_COUNTED)
        self._totals.extend(islice(self._undealt, max(0, counted + 1 - len(self._totals))))
        return self._totals[counted] + round((walks - counted) * self._mean)


def _chances_of_reaching(dissipation: float) -> list[float]:
    """The chance of a first chain, of a second, and so on."""
    chances = [1.0]
    while (chance := chances[-1] * (1 - len(chances) * dissipation)) > 1e-9:
        chances.append(chance)
    return chances


class Walker:
    """Its two buffers are shared by the clients of one process."""

    def __init__(self, selected: Mapping[str, Statement], spare: SpareIds) -> None:
        self._persons: deque[int] = deque(maxlen=BUFFER_IDS)
        self._messages: deque[int] = deque(maxlen=BUFFER_IDS)
        by_person, by_message = ([selected[n] for n in names if n in selected] for names in _CHAINS)
        self._chains = [
            (by_person, self._persons, cycle(spare.persons)),
            (by_message, self._messages, cycle(spare.messages)),
        ]

    def script(
        self, first: Statement | None, arguments: Sequence[object], first_chain: int, chains: int
    ) -> Script:
        if first:
            self._collect(first.operation, (yield first, arguments))
        for turn in range(first_chain, first_chain + chains):
            statements, ids, spares = self._chains[turn % 2]
            for statement in statements:
                if not ids:
                    ids.extend(islice(spares, 1))
                if not ids:
                    return None
                self._collect(statement.operation, (yield statement, (ids.popleft(),)))
        return None

    def _collect(self, name: str, rows: Rows) -> None:
        if column := _PERSON_ID.get(name):
            self._persons.extend(map(column, rows))
        elif name == "IC14":
            self._persons.extend(chain.from_iterable(path for path, _ in rows))
        if column := _MESSAGE_ID.get(name):
            self._messages.extend(map(column, rows))
        elif name == "IS2":
            self._messages.extend(chain.from_iterable(map(_MESSAGE_AND_ROOT, rows)))
