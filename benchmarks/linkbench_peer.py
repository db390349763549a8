"""Drives a built checkout of Java LinkBench, through its own files."""

import re
import statistics
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import javaproperties

from benchmarks.stage import HOST, ROLE, Ran, Stage
from rowhop.suites.linkbench.settings import profiles
from rowhop_core.errors import InputError, RowhopError
from rowhop_loader.linkbench.rows import Generation

_DATABASE = "linkbench"  # It knows no other.
_JAR = Path("target", "FacebookLinkBench.jar")


@dataclass(frozen=True)
class LinkbenchPeer:
    stage: Stage
    checkout: Path
    profile: str
    nodes: int

    def __post_init__(self) -> None:
        if not (self.checkout / _JAR).exists():
            raise InputError(f"{self.checkout} is not a built LinkBench: it has no {_JAR}.")

    @property
    def pristine(self) -> str:
        return f"java_{self.profile}_{self.nodes}"

    def load(self) -> float:
        """Seconds for its load phase. The vacuum that follows is a gift, and not counted."""
        self.stage.drop(_DATABASE)
        readme = (self.checkout / "README.md").read_text("utf-8")
        setup = re.search(r"CREATE SCHEMA linkdb0;.*?CREATE INDEX[^;]*;", readme, re.DOTALL)
        if not setup:
            raise InputError(f"{self.checkout}/README.md does not have the tables for PostgreSQL.")
        self.stage.execute(setup[0], _DATABASE)
        self.stage.settle()
        ran = self._run("-l")
        graph = replace(profiles.graph(self.profile), nodes=self.nodes)
        links = Generation(graph).row_counts()["linktable"]
        found = re.search(rf"Loaded {self.nodes} nodes .*? (\d+) links", ran.output)
        if not found or abs(int(found[1]) / links - 1) > 0.01:
            raise RowhopError(f"Java LinkBench did not load the same graph:\n{ran.output[-2000:]}")
        self.stage.execute("VACUUM (FREEZE, ANALYZE)", _DATABASE)
        self.stage.drop(self.pristine)
        self.stage.execute(f"ALTER DATABASE {_DATABASE} RENAME TO {self.pristine}")
        self.stage.mark(self.pristine, self.checkout)
        return ran.seconds

    def requests(self, clients: int, seconds: int, warmup_s: int) -> tuple[float, float]:
        """Requests a second on a fresh copy of the graph, and the mean rows of a list."""
        if not self.stage.holds(self.pristine, self.checkout):
            self.load()
        self.stage.copy(self.pristine, _DATABASE)
        self.stage.prewarm(_DATABASE, "linkdb0")
        limits = {"requests": 10**9, "maxtime": seconds, "warmup_time": warmup_s}
        # Each client then reports once, on nearly all of its lists.
        sampling = {"displayfreq": 10**6, "maxsamples": 50_000}
        ran = self._run("-r", requesters=clients, **limits, **sampling)
        output = ran.output + ran.errors
        self.stage.drop(_DATABASE)
        done = re.search(r"REQUEST PHASE COMPLETED.*Requests/second = (\d+)", output)
        lists = re.findall(r"RANGE_SIZE totalOps = (\d+) .* mean = ([\d.]+)", output)
        if not done or not lists or "Exception" in output:
            raise RowhopError(f"Java LinkBench's requests failed:\n{output[-2000:]}")
        counts, means = ([float(one[at]) for one in lists] for at in (0, 1))
        return float(done[1]), statistics.fmean(means, counts)

    def _run(self, phase: str, **more: int) -> Ran:
        settings = javaproperties.loads(
            (self.checkout / "config/LinkConfigPgsql.properties").read_text()
        )
        login = {
            "host": HOST,
            "port": self.stage.port,
            "user": ROLE,
            "password": self.stage.password,
        }
        settings |= {key: str(value) for key, value in login.items()}
        overrides = {**self._profile(), "maxid1": self.nodes + 1, **more}
        with tempfile.NamedTemporaryFile("w", dir=self.stage.folder) as file:
            file.write(javaproperties.dumps(settings))
            file.flush()
            java = ["java", "-cp", _JAR, "com.facebook.LinkBench.LinkBenchDriver", "-c", file.name]
            defined = [word for pair in overrides.items() for word in ("-D", "{}={}".format(*pair))]
            return self.stage.run(
                ["env", f"LINKBENCH_HOME={self.checkout}", *java, phase, *defined], self.checkout
            )

    def _profile(self) -> dict[str, object]:
        """What sets the profile apart from the workload that the checkout ships."""
        wanted, shipped = profiles.settings(self.profile), profiles.settings("current")
        found: dict[str, object] = {
            key: own.value for key, own in wanted.items() if own.value != shipped[key].value
        }
        return found | ({"data_file": "config/Distribution_2011.dat"} if found else {})
