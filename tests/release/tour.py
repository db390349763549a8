"""Calls every command that has `--json`, as a script would, on the smallest data that will do."""

import functools
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import ANY

import psycopg
import zstandard

from tests.release.interface import sql_facts
from tests.support.database import rowhop

BRIEF = "--clients 2 --processes 1 --warmup 0"
MATRIX = """\
workload = "linkbench"
repeats = 1
load = { nodes = 200, max-degree = 20, partitions = 2 }
run = { requests = 300, processes = 1 }
settings = { work_mem = "8MB" }
vary.run.clients = [1, 2]
"""


class Tour:
    """`folder` has the SNB data in `inputs`, and gets the private server and every result."""

    def __init__(self, folder, **env):
        self.folder, self.documents = folder, {}
        self._env = {"ROWHOP_HOME": folder / "home", "no_proxy": "127.0.0.1", **env}

    def call(self, command, arguments="", *, case=None, status=0):
        """`status` is ANY where a slow machine can fail a check, and still prints its document."""
        words = [*command.split(), *arguments.split(), "--json"]
        done = rowhop(*words, status=status, cwd=self.folder, **self._env)
        name = f"{command} ({case})" if case else command
        self.documents[name] = json.loads(done.stdout)
        return self.documents[name]

    def keep(self, path):
        self.documents[path] = json.loads((self.folder / path).read_text())

    @contextmanager
    def server(self):
        self.dsn = self.call("server start")["dsn"]
        try:
            yield
        finally:
            self.call("server stop")

    def load(self):
        """Returns the facts about the routines."""
        self.call("snb load", "inputs/snb")
        self.call("linkbench load", "--nodes 300 --max-degree 20 --partitions 2")
        self.call("ssca load", "--scale 5 --edge-factor 4")
        with psycopg.connect(self.dsn) as conn:
            return sql_facts(conn)

    def run(self):
        self.call("server status")
        self.call("server dsn")
        self.call("traverse run", f"{BRIEF} --requests 100 --cache --out runs/traverse")
        self.call("ssca run", f"{BRIEF} --requests 40 --out runs/ssca")
        self.call("snb explain", "IC2")
        self.call("snb validate", "inputs/validation.csv")
        self.call("snb validate", "inputs/wrong.csv", case="mismatch", status=1)
        self.call("snb run", f"{BRIEF} --rate 1000 --operations 600 --out runs/snb")
        self.call("snb reset")
        self.call("linkbench run", f"{BRIEF} --requests 500 --out runs/linkbench")
        self.call("linkbench reset")
        self.call("check consistency")
        self.call("check acid")
        for workload in ("snb", "linkbench", "traverse", "ssca"):
            self.keep(f"runs/{workload}/run.json")
            # Both are the same record, so its fields are listed once.
            assert (
                self.documents.pop(f"{workload} run") == self.documents[f"runs/{workload}/run.json"]
            )
        self.call("report", "runs/ssca --format csv --out reported")
        self.call("runs")

    def run_many(self):
        (self.folder / "matrix.toml").write_text(MATRIX)
        runs = self.call("matrix", "matrix.toml --out matrix")["runs"]
        self.keep("matrix/matrix.json")
        self.call("compare", f"{runs[0]['folder']} {runs[1]['folder']}")
        self.call("snb search", f"{BRIEF} --start 100 --trials 1 -T 0.5 --out search", status=ANY)
        self.keep("search/search.json")

    def crash(self):
        self.call("check recovery", "--workload linkbench --within 0.2 --clients 2", status=ANY)
        self.call(
            "audit",
            f"{BRIEF} --data inputs/snb --validation inputs/validation.csv --rate 200 -T 1"
            " --crash-after 0.5 --out audit",
            status=ANY,
        )
        self.keep("audit/audit.json")

    def get_data(self):
        self.call("demo", "--scale 0.01 --nodes 200 -T 0.3 --clients 2 --out demo")
        self.keep("demo/demo.json")
        self.call("snb generate", "--scale 0.01 --out generated")
        with _mirror(self.folder) as url:
            self.call("snb fetch", f"--scale 0.1 --mirror {url} --no-validation --out fetched")


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def _mirror(folder):
    """Serves the generated data under the names of LDBC's archives."""
    archives = {
        "snb-interactive-v1/social_network-sf0.1-CsvComposite-StringDateFormatter": (
            "social_network",
            "*/*",
        ),
        "snb-interactive-v1-updates/social_network-sf0.1-numpart-1": ("social_network", "update*"),
        "snb-interactive-v1-parameters/substitution_parameters-sf0.1": (
            "substitution_parameters",
            "*",
        ),
    }
    for name, (part, pattern) in archives.items():
        path, source = folder / "mirror" / f"{name}.tar.zst", folder / "generated" / part
        path.parent.mkdir(parents=True)
        with zstandard.open(path, "wb") as packed, tarfile.open(fileobj=packed, mode="w|") as tar:
            for file in source.glob(pattern):
                tar.add(file, f"top/{file.relative_to(source)}")
    handler = functools.partial(_Quiet, directory=folder / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}"
        finally:
            site.shutdown()
