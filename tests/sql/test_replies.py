"""Whose time the decoding of a reply goes into, on a clock that only decoding moves."""

import select
from contextlib import ExitStack, closing

import pytest

from rowhop.engine.client import Client
from rowhop.engine.contract import Statement
from rowhop.engine.replies import SLICE_ROWS, Replies
from rowhop.engine.session import Session, Target

SERIES = Statement("SERIES", "reads", "SELECT generate_series(1, $1)", ("int4",), read_only=True)
ROW_NS = 1000


class Bench:
    def __init__(self, db, stack):
        self.now, self._db, self._stack = 0, db, stack
        self.replies = Replies(lambda: self.now, select.select, pytest.fail)

    def ask(self, rows):
        """Returns once the reply has begun to arrive."""
        bench = self

        class Slow(Session):
            def decode(self, start, stop):
                bench.now += (stop - start) * ROW_NS
                return super().decode(start, stop)

        now, target = self.now, Target(self._db.dsn, "serializable", 60)
        session = self._stack.enter_context(closing(Slow(target, [SERIES], read_only=True)))
        self.now, client = now, Client(rows, None)
        session.send(SERIES, [rows])
        select.select([session.socket], (), ())
        self.replies.awaited[session.socket] = client, session

    def finish(self):
        answers = []
        while self.replies.awaited or self.replies.decoding:
            answers += self.replies.collect(10**9)
        for client, rows, *_ in answers:
            assert rows == [(n,) for n in range(1, client.number + 1)]
        return {client.number: (ended, unread) for client, _, ended, unread in answers}


@pytest.fixture
def bench(db):
    with ExitStack() as stack:
        yield Bench(db, stack)


def test_replies_that_arrive_together_are_each_charged_their_own_decoding(bench):
    for rows in (150, 0, 3, 100):
        bench.ask(rows)
    assert bench.finish() == {rows: (rows * ROW_NS, 0) for rows in (150, 0, 3, 100)}


def test_a_large_result_holds_up_another_reply_for_one_slice_and_that_is_measured(bench):
    bench.ask(10_001)
    while not bench.replies.decoding:
        bench.replies.collect(10**9)
    assert bench.replies.settled_ns(10**12) == bench.now == SLICE_ROWS * ROW_NS
    bench.ask(1)
    assert bench.finish() == {
        1: ((SLICE_ROWS + 1) * ROW_NS, SLICE_ROWS * ROW_NS),
        10_001: (10_001 * ROW_NS, 0),
    }
