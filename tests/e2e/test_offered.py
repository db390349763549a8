"""A scheduled SNB run attempts exactly the operations that it says it offers."""

from itertools import islice

import pytest

from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.workload import plan
from rowhop_core import database
from rowhop_loader import manifest
from tests.support.database import STATEMENTS


def test_the_first_walks_of_a_run_are_as_long_as_they_were_counted(network):
    for routine in ("ic11_job_referrals", "ic1_friends_by_name"):  # The first to be due.
        network.prepend(routine, "RETURN;")
    run = network.json("snb", "run", "--operations", 300, "--rate", 3000, "--seed", 1, "-c", 4)
    with database.connect(network.dsn) as conn:
        loaded = manifest.require(conn, "snb")
    options = SnbOptions(tcr=run["snb"]["tcr"], operations=300)
    made = plan.make(RunOptions(duration_s=FOREVER_S, seed=1), options, loaded, STATEMENTS)
    due_us = [due for due, _ in islice(made.workload.timetable(), made.tasks)]
    offered = run["offered_ops_s"] * (due_us[-1] - due_us[0]) / 1e6
    assert run["attempted"] == pytest.approx(offered, abs=0.1)
