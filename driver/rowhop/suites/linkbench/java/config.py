"""Maps the Java tool's `-c` file and `-D` overrides onto a load and a run."""

import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar, get_args, get_origin

import click
from psycopg.conninfo import make_conninfo

from rowhop.config import properties
from rowhop.config.given import Given, parse_value
from rowhop.config.models import FOREVER_S, HIGHEST_RATE, SMALLEST, RunOptions
from rowhop.config.properties import Properties, Setting
from rowhop.suites.linkbench.options import LinkbenchOptions
from rowhop.suites.linkbench.settings import profiles, workload
from rowhop.suites.linkbench.settings.models import RequestSpec
from rowhop_core.errors import InputError
from rowhop_core.options import declared
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.load import SCHEMA, TABLES, Storage

T = TypeVar("T")

LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR")
_JAVA_KEYS = """workload_file linkstore nodestore host port user password dbprefix dbid dbcount
    dbload linktable counttable nodetable debuglevel progressfreq displayfreq load_progress_interval
    req_progress_interval maxsamples loaders loader_chunk_size request_random_seed requesters
    requests requestrate maxtime warmup_time max_failed_requests check_count bulk_insert_count
    bulk_insert_kb use_hdr_histogram hdr_histogram_accuracy hdr_histogram_max_latency"""
_USUAL_LOADERS = 4
[_JOBS] = declared(Storage, "jobs")
_OPTIONS = {
    one.key.replace("-", "_"): one
    for one in [
        *declared(Storage, "layout", "partitions", "replace"),
        *declared(RunOptions, "isolation", "pooler", "pool_size", "timeout_s", "max_tries"),
        *declared(RunOptions, "processes", "out"),
        *declared(LinkbenchOptions, "reset", "calls"),
    ]
} | {
    "requesters": declared(RunOptions, "clients")[0],
    "warmup_time": declared(RunOptions, "warmup_s")[0],
    # The Java tool's files may ask for more loaders than --jobs allows.
    "loaders": replace(_JOBS, option=replace(_JOBS.option, high=256)),
}
"""By key, the option of `rowhop` that it sets."""
_ZERO_FOR_THE_DEFAULT = ("pool_size", "processes")
KEYS = {*_JAVA_KEYS.split(), "dbname", *_OPTIONS, *workload.KEYS}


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
    keys.check_keys(KEYS, "LinkBench on PostgreSQL")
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


def with_keys_for_flags(message: str) -> str:
    """Remedies name the flags of `rowhop`, which this command spells as keys."""
    for key, one in _OPTIONS.items():
        flag = rf"--{one.key}(?![\w-])"
        values = "|".join(get_args(one.type)) if get_origin(one.type) is Literal else r"\d+"
        message = re.sub(rf"{flag} ({values})\b", rf"-D {key}=\1", message)
        message = re.sub(flag, f"-D {key}=true" if one.type is bool else f"-D {key}", message)
    return message


def _options(keys: Properties, kind: type[T]) -> T:
    """The dataclass, with the values of those keys that set its options."""
    given, values = Given.nothing_of(kind), {}
    for key, one in _OPTIONS.items():
        if key not in keys or one.name not in given.options:
            continue
        if key in _ZERO_FOR_THE_DEFAULT and keys.integer(key) == 0:
            continue
        text = keys.text(key)
        try:
            values[one.name] = parse_value(one, text if key == "out" else text.lower())
        except click.BadParameter as error:
            raise keys.error(key, error.message.rstrip(".")) from None
    return given.overruled_by(values).build(kind)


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
    storage = _options(keys, Storage)
    return graph, replace(storage, jobs=storage.jobs or _USUAL_LOADERS)


def _requesting(keys: Properties, graph: GraphSpec) -> Requesting:
    run = _options(keys, RunOptions)
    rate = keys.number("requestrate", 0, low=-1e18, high=HIGHEST_RATE / run.clients)
    if 0 < rate < SMALLEST:
        cause = f"{rate:g} is too small; the least is {SMALLEST:f}, or 0 for no limit"
        raise keys.error("requestrate", cause)
    failures = keys.integer("max_failed_requests", 0, low=-(2**63))
    check_count = keys.flag("check_count", default=False)
    if check_count:
        keys.warn(["check_count"], "all counts are checked once, after the requests")
    return Requesting(
        spec=workload.requests(keys),
        run=replace(
            run,
            duration_s=min(keys.number("maxtime", low=0.001), FOREVER_S),
            seed=keys.integer("request_random_seed", secrets.randbits(48), low=-(2**63)),
            progress_s=0,
        ),
        options=replace(
            _options(keys, LinkbenchOptions),
            rate=rate * run.clients if rate > 0 else None,
            requests_per_client=keys.integer("requests", low=1),
            max_failures=None if failures < 0 else failures,
            nodes=graph.nodes,
        ),
        check_count=check_count,
    )
