"""A workload written to the first release's recipe, as its SSCA load and run were.

It runs on that release, and must run unchanged on every later one. So never edit it, not even to
follow a rename. Usage: python first_recipe.py DSN OUT
"""

import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rowhop.config.models import RunOptions
from rowhop.engine.contract import Statement, Task
from rowhop.runner import saving
from rowhop.runner.phases import Job, measure
from rowhop.runner.saving import Destination
from rowhop.server import limits, pooling
from rowhop_loader import bulk, database, definitions, fingerprint, manifest, replacement, upkeep
from rowhop_loader.errors import ServerError
from rowhop_loader.manifest import Manifest
from rowhop_loader.progress import Silent, Steps

SCHEMA, TABLES = "squares", ["square"]
GET = Statement("GET", "read", "SELECT value FROM squares.square WHERE id = $1", ("bigint",), True)


class Quiet(Silent):
    def pulse(self, phase, pulse):
        pass


@dataclass(frozen=True)
class Squares:
    statements = (GET,)
    scheduled = ordered = False

    def feed(self, process):
        return self

    def timetable(self):
        return iter(())

    def take(self, ticket, client):
        return Task(self.script(ticket % 10), stamp=ticket)

    def script(self, number):
        rows = yield GET, (number,)
        return rows[0][0]


def load(dsn):
    steps = Steps(Quiet())
    with database.exclusive(dsn, SCHEMA) as conn:
        replacement.check_target(conn, SCHEMA, may_replace=True)
        with (
            replacement.scratch_schema(conn, dsn, SCHEMA) as scratch,
            bulk.crew(dsn, scratch, 1) as crew,
        ):
            with steps.timed("copy"):
                rows = "SELECT id, id * id AS value FROM generate_series(0, 9) AS id"
                crew.execute([f"CREATE TABLE square AS {rows}"])
            upkeep.vacuum(conn, crew, scratch, TABLES)
            upkeep.analyze(conn, crew, scratch, TABLES)
            built = Manifest(
                layout="plain",
                loaded_at=datetime.now(UTC).isoformat(timespec="seconds"),
                source={},
                rows={"squares": 10},
                steps=steps.seconds,
                fingerprint=fingerprint.take(crew, scratch, TABLES),
                index_bytes=upkeep.index_bytes(conn, scratch),
            )
            replacement.publish(conn, scratch, SCHEMA, built)


def run(dsn, out):
    # That release's report needed an edit to the kit, which gave the workload its title.
    options, progress = RunOptions(clients=2, progress_s=1, out=out, report=False), Quiet()
    destination = Destination.choose(SCHEMA, options)
    with database.exclusive(dsn, SCHEMA) as conn:
        route = pooling.choose(conn, dsn, options)
        limits.check(conn, route, options, 2)
        loaded = manifest.require(conn, SCHEMA)
        with bulk.crew(dsn, SCHEMA) as crew:
            if fingerprint.take(crew, SCHEMA, TABLES) != loaded.fingerprint:
                raise ServerError("The data has changed.")
        warnings = loaded.warnings + definitions.warnings(conn, SCHEMA, loaded)
        job = Job(SCHEMA, Squares(), SCHEMA, loaded, route, warnings, tasks=100)
        measured = measure(job, conn, dsn, options, destination, progress)
        record, calls = measured.record, measured.tally.operations["GET"]
        record[SCHEMA] = {"mean_value": calls.marks / calls.service.count}
        saving.save(record, measured.files, progress)
    saving.publish(record, options, progress)
    print(record["status"], record["operations"]["GET"]["count"])  # noqa: T201


if __name__ == "__main__":
    load(sys.argv[1])
    run(sys.argv[1], Path(sys.argv[2]))
