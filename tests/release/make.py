"""Pins a release: `python -m tests.release.make CHECKOUT NAME` writes `tests/release/NAME`."""

import gzip
import json
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import psycopg

from tests.release import interface
from tests.release.stored import HERE, HOST, ORIGIN
from tests.release.tour import BRIEF, Tour
from tests.support.database import environment
from tests.support.servers import programs

KEPT = "inputs databases runs matrix matrix.toml audit home/runs.sqlite"
MATRIX_LINES = [
    *(f'workload = "{name}"' for name in ("snb", "linkbench", "traverse", "ssca")),
    *(f"{name}.run.clients = 2" for name in ("snb", "linkbench", "traverse", "ssca")),
    "repeats = 2",
    'server = "private"',
    'load.path = "."',
    "load.generate = 1",
    'load = { generate = 1, layout = "plain" }',
    "run.max_tries = 2",
    "run.max-tries = 2",
    'run.only = ["IC1", "IC2"]',
    'settings.work_mem = "8MB"',
    "snb.load.generate = 1",
    'snb.settings.work_mem = "8MB"',
    'vary.workload = ["snb", "linkbench"]',
    'vary.server = ["private"]',
    "vary.run.clients = [1, 2]",
    "vary.load.generate = [1, 3]",
    'vary.settings.work_mem = ["4MB", "8MB"]',
    'switches.weaker.run.isolation = "read-committed"',
    'variants.weaker.run.isolation = "read-committed"',
]


def main(checkout, name):
    packages = f"{checkout / 'driver'}:{checkout / 'loader'}"
    ORIGIN.mkdir()
    try:
        candidates = prepare(checkout, packages)
        commands = interface.command_facts(
            candidates, PYTHONPATH=packages, ROWHOP_HOME=ORIGIN / "home"
        )
        tour = Tour(ORIGIN, PYTHONPATH=packages, ROWHOP_REPORT=1)
        with tour.server():
            routines = tour.load()
            dump(tour.dsn)
            tour.run()
            add_failed_run(tour)
            tour.run_many()
            tour.crash()
            shutil.copy(ORIGIN / "home/runs.sqlite", ORIGIN / "runs.sqlite")
            tour.get_data()
        (ORIGIN / "runs.sqlite").replace(ORIGIN / "home/runs.sqlite")
        out = HERE / name
        out.mkdir(exist_ok=True)
        hide_host()
        pack(out / "stored.tar.xz", private=[checkout, HERE.parents[1], sys.prefix])
        (out / "candidates.json").write_text(json.dumps(candidates, indent=1) + "\n")
        lists = {
            "commands": commands,
            "sql": routines,
            "json": interface.json_facts(tour.documents),
        }
        for kind, lines in lists.items():
            (out / f"{kind}.txt").write_text("".join(f"{line}\n" for line in lines))
    finally:
        shutil.rmtree(ORIGIN)


def prepare(checkout, packages):
    """Write the inputs; return the names that cannot be listed through the command line."""
    printed = subprocess.check_output(
        [sys.executable, HERE / "from_checkout.py", ORIGIN / "inputs"],
        env=environment(PYTHONPATH=f"{packages}:{checkout}"),
    )
    return json.loads(printed) | {
        "presets": sorted(path.stem for path in checkout.glob("configs/workloads/*.toml")),
        "matrix_presets": sorted(path.stem for path in checkout.glob("configs/matrices/*.toml")),
        "matrix_lines": MATRIX_LINES,
    }


def dump(dsn):
    """Plain SQL that needs no psql. pg_partman's list of tables gets a file of its own."""
    (ORIGIN / "databases").mkdir()
    parts = {name: ["--schema", name] for name in ("snb", "linkbench", "ssca")}
    with psycopg.connect(dsn) as conn:
        query = "SELECT extversion FROM pg_extension WHERE extname = 'pg_partman'"
        for (version,) in conn.execute(query):
            parts[f"partman-{version}"] = ["--schema", "partman", "--extension", "pg_partman"]
    for name, selection in parts.items():
        options = ["--no-owner", "--no-privileges", "--rows-per-insert", "1000", *selection]
        text = subprocess.check_output([programs() / "pg_dump", *options, dsn], text=True)
        text = re.sub(r"(?m)^\\(un)?restrict .*\n", "", text)
        (ORIGIN / "databases" / f"{name}.sql").write_text(text)


def add_failed_run(tour):
    (ORIGIN / "failing").mkdir()
    (ORIGIN / "failing/get_node.sql").write_text(
        "SELECT id, type, version, time, data FROM linkbench.nodetable"
        " WHERE type = $1 AND id = $2 / (random() * 0)::integer"
    )
    arguments = f"{BRIEF} --requests 2000 --queries failing --out runs/failed"
    tour.call("linkbench run", arguments, status=1)
    del tour.documents["linkbench run"]


def hide_host():
    with closing(sqlite3.connect(ORIGIN / "home/runs.sqlite", isolation_level=None)) as index:
        index.execute("UPDATE rowhop_runs SET machine = ?", [HOST])
        index.execute("DELETE FROM rowhop_runs WHERE folder LIKE '%/search/%'")
        index.execute("VACUUM")


def pack(archive, private):
    host = re.escape(socket.gethostname())
    telltale = re.compile(
        "|".join([rf"[\"'\s@]{host}[\"'\s]", *(re.escape(str(path)) for path in private)]).encode()
    )

    def checked(member):
        if member.isfile():
            content = (ORIGIN / member.name).read_bytes()
            content = gzip.decompress(content) if member.name.endswith(".gz") else content
            if found := telltale.search(content):
                sys.exit(f"{member.name} names this machine: {found[0]!r}")
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(archive, "w:xz", preset=9) as tar:
        for name in KEPT.split():
            tar.add(ORIGIN / name, name, filter=checked)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
