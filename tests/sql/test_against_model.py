"""Random graphs, full of ties, give the same answers in SQL as in a naive model."""

from collections import Counter

import pytest

from rowhop.studies import consistency
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core.progress import Silent
from tests.support.graph import Growth, day
from tests.support.model import Model

pytestmark = pytest.mark.any_server

READS = [name for name in OPERATIONS if not name.startswith("INS")]
DAYS = 120


def compare(db, growth, model):
    calls = [(name, growth.read_arguments(name, DAYS)) for name in READS for _ in range(25)]
    answered = Counter()
    for (name, arguments), rows in zip(calls, db.calls(calls), strict=True):
        assert rows == model.answer(name, arguments), (name, arguments)
        answered[name] += bool(rows)
    return answered


@pytest.mark.parametrize("layout", ["partitioned", "plain"])
@pytest.mark.parametrize(
    ("seed", "persons", "size"), [(1, 30, 2500), (2, 120, 4000), (3, 250, 3000)]
)
def test_reads_agree_after_the_load_and_after_inserts(db, layout, seed, persons, size):
    growth = Growth(seed)

    def midnights(count, first, last):
        # Out of order and coarse, so that bounds and tie-breaks decide many answers.
        return [day(growth.random.randrange(first, last)) for _ in range(count)]

    loaded = growth.grow(midnights(size, 0, DAYS), persons)
    db.load_graph(loaded, layout=layout)
    compare(db, growth, Model(loaded))

    # Some of these dates lie outside every range that the load made.
    added = growth.grow(midnights(size // 3, -40, DAYS + 200))
    db.calls(added.inserts)
    answered = compare(db, growth, Model(loaded, added))
    assert all(answered[name] for name in READS), answered
    assert [f for f in consistency.check(db.dsn, Silent()) if f.violations] == []
