"""A scratch database on the tests' server, with shorthands for using it."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from rowhop.engine.connections import Sessions
from rowhop.engine.session import Target
from rowhop.suites.linkbench.settings import profiles
from rowhop.suites.snb.tuned import Tuned
from rowhop_core.progress import Silent
from rowhop_loader.linkbench import load as linkbench
from rowhop_loader.snb.load import LoadRequest, load, opened
from tests.support import forked

STATEMENTS = Tuned().statements
COMMAND = [sys.executable, "-m", "rowhop"]
LINKBENCH = [Path(sys.executable).with_name("linkbench")]


def environment(**more):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "ROWHOP_DSN"))}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)  # Every command would compile the kit again.
    kept["ROWHOP_REPORT"] = "0"  # Drawing takes longer than most runs here.
    return kept | {key: str(value) for key, value in more.items()}


def rowhop(*arguments, status=0, cwd=None, command=COMMAND, **env):
    """Run the command, and check its exit status and that it shows no traceback."""
    words = list(map(str, arguments))
    if command is COMMAND and all(map(forked.is_read_after_imports, env)):
        done = forked.run(words, cwd or Path.cwd(), environment(**env), timeout=300)
    else:
        done = subprocess.run(
            [*command, *words],
            capture_output=True,
            text=True,
            cwd=cwd,
            env=environment(**env),
            timeout=300,
        )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def wait_until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return found


class Database:
    def __init__(self, dsn, folder, server=None):
        """With `server`, commands are not told the connection string."""
        self.dsn, self.folder, self.server = dsn, folder, server
        self._env = {"ROWHOP_DSN": "" if server else dsn, "ROWHOP_HOME": folder / "home"}

    @property
    def name(self):
        return conninfo_to_dict(self.dsn)["dbname"]

    def connect(self, **options):
        return psycopg.connect(self.dsn, **{"autocommit": True, **options})

    def sql(self, query, *arguments):
        with self.connect() as conn:
            cursor = conn.execute(query, arguments or None)
            return cursor.fetchall() if cursor.description else None

    def value(self, query, *arguments):
        return self.sql(query, *arguments)[0][0]

    def load(self, path, **options):
        request = LoadRequest(path, self.folder / "unpacked", **options)
        with opened(request, Silent()) as files:
            return load(self.dsn, request, files)

    def load_graph(self, graph, **options):
        self.load(graph.write(self.folder / "graph"), **options)
        return self

    def load_linkbench(self, profile="paper", graph=None, **options):
        """A small graph, unless `graph` sets another size."""
        spec = replace(
            profiles.graph(profile), **{"nodes": 1000, "max_degree": 200} | (graph or {})
        )
        return linkbench.load(self.dsn, spec, profile, linkbench.Storage(**options), Silent())

    def calls(self, calls, isolation="serializable"):
        """The rows of each (operation name, arguments), through the driver's own path."""
        statements = list(STATEMENTS.values())
        with closing(Sessions(Target(self.dsn, isolation, 60), statements)) as sessions:
            return [
                sessions.by_access[statement.read_only].call(statement, arguments)
                for name, arguments in calls
                for statement in [STATEMENTS[name]]
            ]

    def call(self, name, *arguments):
        return self.calls([(name, arguments)])[0]

    def rowhop(self, *arguments, status=0):
        return rowhop(*arguments, status=status, cwd=self.folder, **self._env)

    def json(self, *arguments, status=0):
        return json.loads(self.rowhop(*arguments, "--json", status=status).stdout)

    def spawn(self, *arguments):
        """Start the command in a process group of its own, as a shell would."""
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env=environment(**self._env),
            start_new_session=True,
        )

    def sessions(self, condition="true"):
        """The process ids of this database's other sessions."""
        rows = self.sql(
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
            f" AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND {condition}"
        )
        return [pid for (pid,) in rows]

    def prepend(self, routine, statement):
        """Plant a PL/pgSQL statement at the start of a routine."""
        source = self.value(
            "SELECT pg_get_functiondef(%s::regproc)",
            routine if "." in routine else f"snb.{routine}",
        )
        self.sql(source.replace("\nBEGIN\n", f"\nBEGIN\n{statement}\n", 1))


def with_placeholders(name):
    """An operation's SQL for a psycopg cursor."""
    statement = STATEMENTS[name]
    return re.sub(
        r"\$(\d+)", lambda m: f"%s::{statement.parameter_types[int(m[1]) - 1]}", statement.sql
    )
