"""A LinkBench run: a graph that is what the options expect, the phases, and the record."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial

import psycopg

from rowhop.config.models import LinkbenchOptions, RunOptions
from rowhop.results.record import Record
from rowhop.results.tally import Tally
from rowhop.runner import saving
from rowhop.runner.phases import Job, Listeners, RunProgress, measure
from rowhop.runner.saving import Destination
from rowhop.server import limits, pooling
from rowhop.suites.linkbench import shards
from rowhop.suites.linkbench.settings import profiles
from rowhop.suites.linkbench.settings.models import RequestSpec
from rowhop.suites.linkbench.workload.statements import STATEMENTS
from rowhop.suites.linkbench.workload.tasks import LinkbenchWorkload
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError, ServerError
from rowhop_core.progress import Steps
from rowhop_loader import bulk, definitions, fingerprint, manifest, upkeep
from rowhop_loader.linkbench import load as loading
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.load import SCHEMA, TABLES
from rowhop_loader.manifest import Manifest

_HITS = ("GET_NODE", "UPDATE_NODE", "DELETE_NODE", "ADD_LINK", "UPDATE_LINK", "DELETE_LINK")


@dataclass(frozen=True)
class Described:
    """A workload from properties files, in place of the profile that was loaded."""

    graph: GraphSpec
    requests: RequestSpec
    warnings: Sequence[str] = ()
    """About the files. The caller has shown them; the record keeps them."""


def run(
    dsn: str,
    options: RunOptions,
    chosen: LinkbenchOptions,
    progress: RunProgress,
    described: Described | None = None,
    listeners: Listeners | None = None,
) -> Record:
    """Run the request phase; return the record that was saved."""
    destination = Destination.choose(SCHEMA, options)
    with database.exclusive(dsn, SCHEMA) as conn:
        loaded = manifest.require(conn, SCHEMA)
        graph = GraphSpec.from_json(loaded.recipe)
        _check_expectations(loaded, graph, chosen, described)
        route = pooling.choose(conn, dsn, options)
        warnings = limits.check(conn, route, options)
        if chosen.reset or loaded.resetting:
            cause = "" if chosen.reset else "A reset was interrupted. "
            progress.note(f"{cause}Resetting the graph first.")
            loading.reset(conn, dsn, progress)
            loaded = manifest.require(conn, SCHEMA)
        else:
            _check_data(conn, dsn, loaded, progress)
        usual = "paper" if graph.original_rules else "current"
        requests = (
            described.requests
            if described
            else profiles.requests(usual, write_uncorr=chosen.write_uncorr)
        )
        warnings += _warnings(loaded, graph) + definitions.warnings(conn, SCHEMA, loaded)
        if sharded := loaded.layout == "citus":
            warnings.append(shards.CLAIM)
        elif not loaded.kit_wrote:
            warnings += upkeep.vacuum_warnings(conn, SCHEMA, TABLES)
        for text in warnings:
            progress.note(text)
        # Replaying an earlier run's requests would find every added link already there.
        seed = (options.seed, loaded.runs)
        used = replace(loaded, kit_wrote=True, runs=loaded.runs + 1)
        job = Job(
            SCHEMA,
            LinkbenchWorkload(graph, requests, options.clients, seed, chosen.rate),
            SCHEMA,
            loaded,
            route,
            [*(described.warnings if described else ()), *warnings],
            offered_ops_s=chosen.rate,
            tasks=chosen.requests,
            tasks_per_client=chosen.requests_per_client,
            max_failures=chosen.max_failures,
            tolerates_failures=True,
            on_connected=partial(manifest.save, conn, SCHEMA, used),
            listeners=listeners or Listeners(),
            replaceable=list(STATEMENTS.values()),
            shard_probes=shards.probes(conn) if sharded else (),
        )
        measured = measure(job, conn, dsn, options, destination, progress)
        record = measured.record
        mix_of = profiles.name_of_requests(requests)
        record["profile"] = mix_of if mix_of == loaded.source["profile"] else profiles.CUSTOM
        record["linkbench"] = {
            **loaded.source,
            "profile": record["profile"],
            "options": asdict(chosen),
            "requests": asdict(requests),
            "runs_before": loaded.runs,
            "requests_before": loaded.requests,
            **_hit_rates(measured.tally),
        }
        saving.save(record, measured.files, progress)
        with suppress(psycopg.OperationalError):  # The server may be why the run ended.
            total = loaded.requests + measured.warmup_operations + record["succeeded"]
            manifest.save(conn, SCHEMA, replace(used, requests=total))
    saving.publish(record, options, progress)
    return record


def _check_expectations(
    loaded: Manifest, graph: GraphSpec, chosen: LinkbenchOptions, described: Described | None
) -> None:
    pairs: list[tuple[str, object, object]] = [
        ("the number of nodes", chosen.nodes, graph.nodes),
        ("the profile", chosen.profile, loaded.source["profile"]),
    ]
    if described:
        wanted = described.graph
        pairs += [
            ("startid1", wanted.start_id, graph.start_id),
            ("link_type_count", wanted.link_types, graph.link_types),
            ("never_change", wanted.original_rules, graph.original_rules),
            ("randomid2max", wanted.random_id2_max, graph.random_id2_max),
            ("max_degree", wanted.max_degree, graph.max_degree),
            ("generate_nodes", wanted.generate_nodes, graph.generate_nodes),
        ]
        with_nodes = wanted.generate_nodes and graph.generate_nodes
        other_nodes = with_nodes and wanted.node_payload != graph.node_payload
        if other_nodes or wanted.link_payload != graph.link_payload:
            pairs.append(("the kind of payload (*_datasize, *_add_datagen)", "one", "another"))
        if not profiles.same_degrees(wanted.degree, graph.degree):
            pairs.append(("the degree rule (nlinks_func, data_file)", "one", "another"))
    differences = [
        f"{what} is {asked} for this run but {found} in the loaded graph"
        for what, asked, found in pairs
        if asked is not None and asked != found
    ]
    if differences:
        raise InputError(
            f"The run does not fit the data: {'; '.join(differences)}. "
            "Run with the settings of the load, or load again."
        )


def _check_data(conn: Connection, dsn: str, loaded: Manifest, progress: RunProgress) -> None:
    """Make sure that a graph said to be fresh is, and that a used one has not been emptied."""
    if loaded.kit_wrote:
        rows = dict(zip(TABLES, ("links", "counts", "nodes"), strict=True))
        changed = [
            table
            for table in TABLES
            if loaded.rows[rows[table]] > 1000
            and not database.scalar(conn, f"SELECT EXISTS (SELECT 1 FROM {SCHEMA}.{table})")
        ]
    else:
        with Steps(progress).timed("checksum"), bulk.crew(dsn, SCHEMA) as crew:
            found = fingerprint.take(crew, SCHEMA, TABLES)
        changed = fingerprint.differing(loaded.fingerprint, found)
    if changed:
        raise ServerError(
            f"Another client has written to {', '.join(changed)}, so this is not the graph that "
            "was loaded. `rowhop linkbench reset` restores that, and removes those writes."
        )


def _warnings(loaded: Manifest, graph: GraphSpec) -> list[str]:
    warnings = []
    if graph.max_degree:
        warnings.append(
            f"This is a quick graph, with at most {graph.max_degree:,} links for each node. "
            "Its results do not compare with standard LinkBench."
        )
    if loaded.runs:
        warnings.append(
            f"The graph is not fresh: {loaded.runs} earlier run(s) have changed it, and hot lists "
            "grow with each. Reset it to compare with a first run."
        )
    if not graph.generate_nodes:
        warnings.append("The load made no nodes (generate_nodes), so node requests find none.")
    return warnings


def _hit_rates(tally: Tally) -> Record:
    ran = {name: own for name, own in tally.operations.items() if own.service.count}
    found = {name: ran[name].marks / ran[name].service.count for name in _HITS if name in ran}
    if multiget := ran.get("MULTIGET_LINK"):
        found["MULTIGET_LINK"] = multiget.rows / multiget.marks
    lists = ran.get("GET_LINKS_LIST")
    return {"found_share": found, "history_queries": lists.marks if lists else 0}
