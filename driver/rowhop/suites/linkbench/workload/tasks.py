"""LinkBench's requests as the engine sees them: one task, of one call, for each."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
    ordered = False

    @property
    def statements(self) -> Sequence[Statement]:
        return [STATEMENTS[name] for name in self.requests.mix]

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
        self._scripts = [self._script_for(name) for name in workload.requests.mix]

    def take(self, ticket: int, client: int) -> Task:
        while (index := ticket - self._first_ticket) >= _TICKETS_PER_BATCH:
            self._first_ticket += _TICKETS_PER_BATCH
            self._dues, self._kinds = next(self._batches)
        self._clients.add(client)
        return Task(self._scripts[self._kinds[index]](client), self._dues[index])

    def _script_for(self, name: str) -> Callable[[int], Script]:
        if name == "GET_LINKS_LIST":
            return self._list_reads()
        if name.endswith("_NODE"):
            return self._node_requests(name)
        if name in ("COUNT_LINK", "MULTIGET_LINK"):
            return self._link_reads(name)
        return self._link_writes(name)

    def _node_requests(self, name: str) -> Callable[[int], Script]:
        statement, spec = STATEMENTS[name], self._workload.requests
        ids = self._arguments.node_ids(name) if name in spec.node_access else None
        payloads = self._arguments.payloads(name) if name in spec.payloads else None

        def script(_: int) -> Script:
            arguments: tuple[object, ...] = (next(ids),) if ids else ()
            if payloads:
                arguments += (next(payloads), int(time.time()))
            rows = yield statement, arguments
            return bool(rows) and (statement.read_only or rows[0][0] is True)

        return script

    def _link_writes(self, name: str) -> Callable[[int], Script]:
        statement, spec = STATEMENTS[name], self._workload.requests
        links = self._arguments.links(name)
        payloads = self._arguments.payloads(name) if name in spec.payloads else None

        def script(client: int) -> Script:
            id1, link_type, id2 = next(links)
            arguments: tuple[object, ...] = (id1, link_type, self._id2_of_client(id2, client))
            if payloads:
                arguments += (next(payloads), time.time_ns() // 1_000_000)
            rows = yield statement, arguments
            return bool(rows) and rows[0][0] is True

        return script

    def _link_reads(self, name: str) -> Callable[[int], Script]:
        statement = STATEMENTS[name]
        lists, multigets = self._arguments.lists(), self._arguments.multigets()
        by_client = self._workload.requests.id2_by_client

        def count_links(_: int) -> Script:
            yield statement, next(lists)
            return 0

        def multiget(client: int) -> Script:
            id1, link_type, id2s = next(multigets)
            if by_client:
                id2s = [self._id2_of_client(id2, client) for id2 in id2s]
            yield statement, (id1, link_type, id2s)
            return len(id2s)

        return count_links if name == "COUNT_LINK" else multiget

    def _list_reads(self) -> Callable[[int], Script]:
        statement = STATEMENTS["GET_LINKS_LIST"]
        history_share = self._workload.requests.history_share
        lists, uniforms = self._arguments.lists(), self._arguments.uniforms()
        # Each client has its set of cursors, but the reads take the sets in turn. Which client is
        # free for a read is a race, and equal runs would otherwise read very different rows.
        sets, turns = defaultdict[int, Cursors](Cursors), count()

        def script(_: int) -> Script:
            # All three are drawn either way, so that results do not shift later requests.
            key, wants_history, chance = next(lists), next(uniforms) < history_share, next(uniforms)
            cursors = sets[next(turns) % len(self._clients)]
            if wants_history and cursors:
                key, time_ms = cursors.pick(chance)
                rows = yield statement, (*key, 0, time_ms, 1)
                if len(rows) == LIST_LIMIT:
                    cursors.move(key, rows[-1][_TIME_COLUMN])
                else:
                    cursors.drop(key)
                return 1
            rows = yield statement, (*key, 0, LATEST, 0)
            if len(rows) == LIST_LIMIT:
                cursors.add(key, rows[-1][_TIME_COLUMN], chance)
            return 0

        return script

    def _id2_of_client(self, id2: int, client: int) -> int:
        workload = self._workload
        if not workload.requests.id2_by_client:
            return id2
        id2 += client - id2 % workload.clients
        return id2 - workload.clients if id2 > workload.graph.random_id2_max > 0 else id2
