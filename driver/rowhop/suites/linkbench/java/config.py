"""Maps the Java tool's `-c` file and `-D` overrides onto a load and a run."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from psycopg.conninfo import make_conninfo

from rowhop.config import properties
from rowhop.config.models import FOREVER_S, HIGHEST_RATE, SMALLEST, Isolation, Pooler, RunOptions
from rowhop.config.properties import Properties, Setting
from rowhop.suites.linkbench.options import LinkbenchOptions
from rowhop.suites.linkbench.settings import profiles, workload
from rowhop.suites.linkbench.settings.models import RequestSpec
from rowhop_core.errors import InputError
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.load import SCHEMA, TABLES, Storage
from rowhop_loader.manifest import Layout

LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR")
_JAVA_KEYS = """workload_file linkstore nodestore host port user password dbprefix dbid dbcount
    dbload linktable counttable nodetable debuglevel progressfreq displayfreq load_progress_interval
    req_progress_interval maxsamples loaders loader_chunk_size request_random_seed requesters
    requests requestrate maxtime warmup_time max_failed_requests check_count bulk_insert_count
    bulk_insert_kb use_hdr_histogram hdr_histogram_accuracy hdr_histogram_max_latency"""
_OUR_KEYS = """dbname isolation layout partitions replace reset timeout max_tries processes out
    pooler pool_size"""
KEYS = {*_JAVA_KEYS.split(), *_OUR_KEYS.split(), *workload.KEYS}


@dataclass(frozen=True)
class LogOptions:
    level: str
    of_2016: bool
    original_load_summary: bool
    hdr: bool
    display_s: int
    progress_s: int
    load_progress_links: int
    progress_requests: int
    max_samples: int


@dataclass(frozen=True)
class Requesting:
    spec: RequestSpec
    run: RunOptions
    options: LinkbenchOptions
    check_count: bool


@dataclass(frozen=True)
class JavaConfig:
    workload_file: Path | None
    server: str
    """A connection string without the database."""
    databases: list[str]
    """The one to use, then one to fall back on if only that exists."""
    log: LogOptions
    graph: GraphSpec
    storage: Storage
    requesting: Requesting | None
    warnings: list[str]


def read(path: Path, overrides: Sequence[str], *, loading: bool, requesting: bool) -> JavaConfig:
    def locate(name: str) -> Path | None:
        # The Java launcher sets LINKBENCH_HOME to the folder above config/.
        home, beside = os.environ.get("LINKBENCH_HOME"), path.resolve().parent
        folders = [*([Path(home)] if home else []), beside.parent, beside, Path()]
        places = [*(folder / name for folder in folders), beside / Path(name).name]
        return next((place for place in places if place.is_file()), None)

    layers = [properties.read(path), _overrides(overrides)]
    keys = Properties(str(path), *layers)
    workload_file = None
    if name := keys.text("workload_file", ""):
        workload_file = None if name in workload.PROFILES else locate(name)
        if name not in workload.PROFILES and workload_file is None:
            cause = f"{name} was not found. Correct the path, or set LINKBENCH_HOME"
            raise keys.error("workload_file", cause)
        lowest = properties.read(workload_file) if workload_file else profiles.settings(name)
        keys = Properties(str(path), lowest, *layers)
    keys.check_keys(KEYS)
    _check_store(keys)
    workload.warn_of_idle_keys(keys)
    graph, storage = _load(keys, workload.graph(keys, locate), loading=loading)
    return JavaConfig(
        workload_file=workload_file,
        server=_server(keys),
        databases=_databases(keys),
        log=_log(keys, original_rules=graph.original_rules),
        graph=graph,
        storage=storage,
        requesting=_requesting(keys, graph) if requesting and keys.integer("requesters") else None,
        warnings=list(dict.fromkeys(keys.warnings)),
    )


def _overrides(pairs: Sequence[str]) -> dict[str, Setting]:
    settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError("Each -D takes key=value, such as -D requesters=8.")
        settings[key.strip()] = Setting(value, "-D")
    return settings


def _check_store(keys: Properties) -> None:
    for key in ("linkstore", "nodestore"):
        keys.choice(key, ["LinkStorePgsql"], "LinkStorePgsql")
    if keys.integer("dbcount", 1, low=1) > 1:
        raise keys.error(
            "dbcount", "only one graph is supported, as in Java LinkBench. Set it to 1"
        )
    if keys.text("dbload", "100") != "100":
        raise keys.error("dbload", "with one graph, all requests go to it. Leave this empty")
    keys.warn(
        ["dbid" if workload.is_of_2016(keys) else "dbprefix"], f"the schema is always {SCHEMA}"
    )
    if not workload.is_of_2016(keys):
        keys.warn(["dbid"], "ignored, since dbprefix is set")
    for table in TABLES:
        if keys.text(table, table) != table:
            keys.warn([table], f"the table is always {SCHEMA}.{table}")


def _server(keys: Properties) -> str:
    # A password may really end in a space, so it alone is not trimmed.
    password = keys.settings["password"].value if "password" in keys else None
    port = keys.integer("port", 5432, low=1, high=65535)
    return make_conninfo(
        "", host=keys.text("host"), port=port, user=keys.text("user"), password=password
    )


def _databases(keys: Properties) -> list[str]:
    if "dbname" in keys:
        return [keys.text("dbname")]
    return [keys.text("dbid"), "linkbench"] if workload.is_of_2016(keys) else ["linkbench"]


def _log(keys: Properties, *, original_rules: bool) -> LogOptions:
    hdr = keys.flag("use_hdr_histogram", default=False)
    if keys.integer("hdr_histogram_accuracy", 3, low=1, high=5) != 3:
        keys.warn(["hdr_histogram_accuracy"], "histograms always have 3 significant digits")
    keys.warn(["hdr_histogram_max_latency"], "histograms always reach an hour")
    return LogOptions(
        level=keys.choice("debuglevel", LEVELS, "INFO"),
        of_2016=workload.is_of_2016(keys),
        original_load_summary=original_rules,
        hdr=hdr,
        display_s=keys.integer("displayfreq", 60, low=1),
        progress_s=keys.integer("progressfreq", 6, low=1),
        load_progress_links=keys.integer("load_progress_interval", 50_000, low=1),
        progress_requests=keys.integer("req_progress_interval", 10_000, low=1),
        max_samples=keys.integer("maxsamples", 10_000, low=1, high=10_000_000),
    )


def _load(keys: Properties, graph: GraphSpec, *, loading: bool) -> tuple[GraphSpec, Storage]:
    if loading:
        keys.warn(
            ["loader_chunk_size", "bulk_insert_count", "bulk_insert_kb"],
            "not applied; rows go by COPY, in batches of the kit's own size",
        )
    if "load_random_seed" not in keys:
        graph = replace(graph, seed=secrets.randbits(48))
    if graph.nodes == 1:
        keys.warn(["maxid1"], "there is no single-row mode; this is an ordinary graph of one node")
    layout: Any = keys.choice("layout", get_args(Layout), "partitioned")
    return graph, Storage(
        layout=layout,
        partitions=keys.integer("partitions", Storage.partitions, low=1, high=1024),
        replace=keys.flag("replace", default=False),
        jobs=keys.integer("loaders", 4, low=1, high=256),
    )


def _requesting(keys: Properties, graph: GraphSpec) -> Requesting:
    clients, usual = keys.integer("requesters", high=10_000), RunOptions()
    isolation: Any = keys.choice("isolation", get_args(Isolation), usual.isolation)
    pooler: Any = keys.choice("pooler", get_args(Pooler), usual.pooler)
    rate = keys.number("requestrate", 0, low=-1e18, high=HIGHEST_RATE / clients)
    if 0 < rate < SMALLEST:
        cause = f"{rate:g} is too small; the least is {SMALLEST:f}, or 0 for no limit"
        raise keys.error("requestrate", cause)
    failures = keys.integer("max_failed_requests", 0, low=-(2**63))
    check_count = keys.flag("check_count", default=False)
    if check_count:
        keys.warn(["check_count"], "all counts are checked once, after the requests")
    return Requesting(
        spec=workload.requests(keys),
        run=RunOptions(
            clients=clients,
            duration_s=min(keys.number("maxtime", low=0.001), FOREVER_S),
            warmup_s=keys.number("warmup_time", 0, high=FOREVER_S),
            seed=keys.integer("request_random_seed", secrets.randbits(48), low=-(2**63)),
            isolation=isolation,
            pooler=pooler,
            pool_size=keys.integer("pool_size", 0, high=10_000) or None,
            timeout_s=keys.number("timeout", usual.timeout_s, low=0.001, high=2_000_000),
            max_tries=keys.integer("max_tries", usual.max_tries, low=1),
            processes=keys.integer("processes", 0) or None,
            progress_s=0,
            out=Path(keys.text("out")) if "out" in keys else None,
        ),
        options=LinkbenchOptions(
            rate=rate * clients if rate > 0 else None,
            requests_per_client=keys.integer("requests", low=1),
            max_failures=None if failures < 0 else failures,
            nodes=graph.nodes,
            reset=keys.flag("reset", default=False),
        ),
        check_count=check_count,
    )
