"""psql gets the same answers, whatever the database's collation, time zone and search path."""

import json
import re
import shutil
import subprocess
from datetime import date, datetime
from pathlib import Path

import pytest
from psycopg import sql

from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.tuned import Tuned
from tests.conftest import unavailable
from tests.support.database import environment
from tests.support.graph import Growth, day
from tests.support.model import Model

ICU = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"


def psql(db, script):
    if not shutil.which("psql"):
        unavailable("psql is not installed")
    done = subprocess.run(
        ["psql", "-X", "-q", "-A", "-t", "-v", "ON_ERROR_STOP=1", db.dsn],
        input=script,
        capture_output=True,
        text=True,
        env=environment(PGCLIENTENCODING="UTF8"),
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def as_typed(name, arguments):
    """A call as somebody would type it, with quoted literals and no casts."""

    def literal(match):
        text = sql.Literal(arguments[int(match[1]) - 1]).as_string()
        return re.sub(r"::[\w\[\]]+$", "", text)

    return re.sub(r"\$(\d+)", literal, Tuned().statements[name].sql)


def like(expected, printed):
    if isinstance(expected, datetime):
        return datetime.fromisoformat(printed)
    return date.fromisoformat(printed) if isinstance(expected, date) else printed


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Adak"])
def test_psql_calls_every_routine_in_a_hostile_database(new_database, zone):
    db = new_database(ICU)
    name = db.name
    db.sql(f"ALTER DATABASE {name} SET timezone = '{zone}'")
    db.sql(f"ALTER DATABASE {name} SET search_path = ''")
    assert psql(db, "SELECT 'apple' < 'Zebra'") == ["t"]

    # Midnights and the hours round them, across Adak's change to summer time on day 72.
    growth = Growth(seed=5)
    times = [day(n % 60 + 40, (n % 3 - 1) * 1_800_000) for n in range(3600)]
    loaded, added = growth.grow(times[:3000], persons=60), growth.grow(times[3000:])
    db.load_graph(loaded)
    assert {insert for insert, _ in added.inserts} == {n for n in OPERATIONS if "INS" in n}
    psql(db, "".join(f"{as_typed(*insert)};\n" for insert in added.inserts))

    model = Model(loaded, added)
    reads = [n for n in OPERATIONS if "INS" not in n]
    calls = [(read, growth.read_arguments(read, 400)) for read in reads for _ in range(20)]
    calls += [("IC3", [p, "Peru", "Chad", day(60), 20]) for p in growth.persons[:10]]
    calls += [("IC4", [p, day(41), 40]) for p in growth.persons]
    script = "".join(
        f"SELECT coalesce(array_to_json(array_agg(r)), '[]') FROM ({as_typed(*call)}) AS r;\n"
        for call in calls
    )
    for call, line in zip(calls, psql(db, script), strict=True):
        expected = model.answer(*call)
        rows = zip(expected, json.loads(line), strict=True)
        assert [tuple(map(like, want, got.values())) for want, got in rows] == expected, call


def test_the_routine_files_load_in_psql_as_they_are(db, network_files):
    db.load(network_files)
    files = sorted(Path(__file__).parents[2].glob("sql/[qp]*/snb/*.sql"))
    db.sql("DROP ROUTINE " + ", ".join(f"snb.{file.stem}" for file in files))
    psql(db, "SET check_function_bodies = off;\n" + "".join(f"\\i '{file}'\n" for file in files))
    count = "SELECT count(*) FROM pg_proc WHERE pronamespace = 'snb'::regnamespace"
    assert db.value(f"{count} AND prorettype <> 'trigger'::regtype") == len(files)
