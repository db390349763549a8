"""LinkBench's requests as the engine sees them: one task, of one call, for each."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from rowhop.engine.contract import Script, Statement, Task
from rowhop.suites.linkbench.settings.models import RequestSpec
from rowhop.suites.linkbench.workload.arguments import Arguments
from rowhop.suites.linkbench.workload.history import Cursors
from rowhop.suites.linkbench.workload.statements import LATEST, LIST_LIMIT, STATEMENTS
from rowhop_core.arrivals import due_times_us
from rowhop_core.distributions import generator
from rowhop_loader.linkbench.graph import GraphSpec

_TICKETS_PER_BATCH = 1024
_TIME_COLUMN = 5
_OPERATIONS, _ARRIVALS, _ARGUMENTS = range(3)


@dataclass(frozen=True)
class LinkbenchWorkload:
    """A ticket decides the operation and when it is due. Each process draws its own arguments.

    A script returns 1 if a write met a row or a list read was a history query. That of
    MULTIGET_LINK returns the number of ids that it asked for.
    """

    graph: GraphSpec
    requests: RequestSpec
    clients: int
    seed: tuple[int, ...]
    rate: float | None = None
    sent: Mapping[str, Statement] = field(default_factory=lambda: STATEMENTS)
    """By operation. The calls of the routines, unless direct statements are given."""
    ordered = False

    @property
    def statements(self) -> Sequence[Statement]:
        return [self.sent[name] for name in self.requests.mix]

    @property
    def scheduled(self) -> bool:
        return self.rate is not None

    def feed(self, process: int) -> "LinkbenchFeed":
        return LinkbenchFeed(self, process)

    def timetable(self) -> Iterator[tuple[int, str]]:
        names = list(self.requests.mix)
        for dues, kinds in self.ticket_batches():
            yield from ((due or 0, names[kind]) for due, kind in zip(dues, kinds, strict=True))

    def ticket_batches(self) -> Iterator[tuple[Sequence[int | None], list[int]]]:
        """Due times, as one Poisson process for all clients, and indexes into the mix."""
        operations, arrivals = (generator(*self.seed, n) for n in (_OPERATIONS, _ARRIVALS))
        bounds = np.cumsum(list(self.requests.mix.values()))[:-1]
        for dues in due_times_us(self.rate, _TICKETS_PER_BATCH, arrivals):
            kinds = np.searchsorted(bounds, operations.random(_TICKETS_PER_BATCH), side="right")
            yield dues, kinds.tolist()


class LinkbenchFeed:
    def __init__(self, workload: LinkbenchWorkload, process: int) -> None:
        self._workload = workload
        self._batches = workload.ticket_batches()
        self._first_ticket = 0
        self._clients: set[int] = set()
        self._dues, self._kinds = next(self._batches)
        random = generator(*workload.seed, _ARGUMENTS, process)
        self._arguments = Arguments(workload.graph, workload.requests, random)
        self._scripts = list(map(self._script_for, workload.statements))

    def take(self, ticket: int, client: int) -> Task:
        while (index := ticket - self._first_ticket) >= _TICKETS_PER_BATCH:
            self._first_ticket += _TICKETS_PER_BATCH
            self._dues, self._kinds = next(self._batches)
        self._clients.add(client)
        return Task(self._scripts[self._kinds[index]](client), self._dues[index])

    def _script_for(self, statement: Statement) -> Callable[[int], Script]:
        scripts = {
            "ADD_NODE": self._node_adds,
            "GET_NODE": self._node_reads,
            "UPDATE_NODE": self._node_writes,
            "DELETE_NODE": self._node_writes,
            "COUNT_LINK": self._count_reads,
            "MULTIGET_LINK": self._multigets,
            "GET_LINKS_LIST": self._list_reads,
        }
        return scripts.get(statement.operation, self._link_writes)(statement)

    def _node_adds(self, statement: Statement) -> Callable[[int], Script]:
        payloads = self._arguments.payloads(statement.operation)

        def script(_: int) -> Script:
            yield statement, (next(payloads), int(time.time()))
            return 0

        return script

    def _node_reads(self, statement: Statement) -> Callable[[int], Script]:
        ids = self._arguments.node_ids(statement)

        def script(_: int) -> Script:
            form, node = next(ids)
            return 1 if (yield form, (node,)) else 0

        return script

    def _node_writes(self, statement: Statement) -> Callable[[int], Script]:
        ids, payloads = self._arguments.node_ids(statement), self._any_payloads(statement)

        def script(_: int) -> Script:
            form, node = next(ids)
            rows = yield form, (node, next(payloads), int(time.time())) if payloads else (node,)
            return bool(rows) and rows[0][0] is True

        return script

    def _link_writes(self, statement: Statement) -> Callable[[int], Script]:
        links, payloads = self._arguments.links(statement), self._any_payloads(statement)

        def script(client: int) -> Script:
            form, id1, link_type, id2 = next(links)
            arguments: tuple[object, ...] = (id1, link_type, self._id2_of_client(id2, client))
            if payloads:
                arguments += (next(payloads), time.time_ns() // 1_000_000)
            rows = yield form, arguments
            return bool(rows) and rows[0][0] is True

        return script

    def _count_reads(self, statement: Statement) -> Callable[[int], Script]:
        lists = self._arguments.lists(statement)

        def script(_: int) -> Script:
            form, id1, link_type = next(lists)
            yield form, (id1, link_type)
            return 0

        return script

    def _multigets(self, statement: Statement) -> Callable[[int], Script]:
        multigets = self._arguments.multigets(statement)
        by_client = self._workload.requests.id2_by_client

        def script(client: int) -> Script:
            form, id1, link_type, id2s = next(multigets)
            if by_client:
                id2s = [self._id2_of_client(id2, client) for id2 in id2s]
            yield form, (id1, link_type, id2s)
            return len(id2s)

        return script

    def _list_reads(self, statement: Statement) -> Callable[[int], Script]:
        history_share = self._workload.requests.history_share
        lists, uniforms = self._arguments.lists(statement), self._arguments.uniforms()
        # Each client has its set of cursors, but the reads take the sets in turn. Which client is
        # free for a read is a race, and equal runs would otherwise read very different rows.
        sets, turns = defaultdict[int, Cursors](Cursors), count()

        def script(_: int) -> Script:
            # All three are drawn either way, so that results do not shift later requests.
            key, wants_history, chance = next(lists), next(uniforms) < history_share, next(uniforms)
            cursors = sets[next(turns) % len(self._clients)]
            if wants_history and cursors:
                key, time_ms = cursors.pick(chance)
                rows = yield key[0], (key[1], key[2], 0, time_ms, 1)
                if len(rows) == LIST_LIMIT:
                    cursors.move(key, rows[-1][_TIME_COLUMN])
                else:
                    cursors.drop(key)
                return 1
            rows = yield key[0], (key[1], key[2], 0, LATEST, 0)
            if len(rows) == LIST_LIMIT:
                cursors.add(key, rows[-1][_TIME_COLUMN], chance)
            return 0

        return script

    def _any_payloads(self, statement: Statement) -> Iterator[bytes] | None:
        name = statement.operation
        return self._arguments.payloads(name) if name in self._workload.requests.payloads else None

    def _id2_of_client(self, id2: int, client: int) -> int:
        workload = self._workload
        if not workload.requests.id2_by_client:
            return id2
        id2 += client - id2 % workload.clients
        return id2 - workload.clients if id2 > workload.graph.random_id2_max > 0 else id2
