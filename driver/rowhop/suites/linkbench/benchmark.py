"""The LinkBench benchmark: its load, and a run on a graph that is what the options expect."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial

import click
import psycopg

from rowhop.config.given import Given
from rowhop.results.run import Run
from rowhop.results.tally import Tally
from rowhop.runner.benchmark import Benchmark, Company, Context
from rowhop.runner.phases import Job, Measured
from rowhop.suites.linkbench import calling, expectations, own_sql, selection, shards, spread_load
from rowhop.suites.linkbench.load_times import LoadTimes
from rowhop.suites.linkbench.options import LinkbenchLoadOptions, LinkbenchOptions
from rowhop.suites.linkbench.results import LinkbenchLoad, LinkbenchRun
from rowhop.suites.linkbench.settings import curves, profiles
from rowhop.suites.linkbench.workload.statements import STATEMENTS
from rowhop.suites.linkbench.workload.tasks import LinkbenchWorkload
from rowhop_core.options import as_recorded
from rowhop_core.progress import Progress
from rowhop_loader import consistency, manifest, upkeep
from rowhop_loader.linkbench import load as loading
from rowhop_loader.linkbench.degrees import DegreeRule
from rowhop_loader.linkbench.graph import GraphSpec

_MAY_MISS = ("GET_NODE", "UPDATE_NODE", "DELETE_NODE", "ADD_LINK", "UPDATE_LINK", "DELETE_LINK")


class Linkbench(Benchmark[LinkbenchLoadOptions, LinkbenchOptions]):
    name = schema = loading.SCHEMA
    load_options, options, run_type = LinkbenchLoadOptions, LinkbenchOptions, LinkbenchRun

    def load(self, dsn: str, options: LinkbenchLoadOptions, progress: Progress) -> LinkbenchLoad:
        """Generate a graph and load it."""
        usual, times = profiles.graph(options.profile), LoadTimes()
        graph = replace(
            usual, nodes=options.nodes, max_degree=options.max_degree, seed=options.seed
        )
        if options.distribution:
            graph = replace(graph, degree=DegreeRule("real", curves.read(options.distribution)))
        with spread_load.filler(options.scheduler, dsn) as fill:
            loaded = loading.load(
                dsn, graph, profiles.name_of_graph(graph), options, progress, times.record, fill
            )
        return LinkbenchLoad.of(
            loaded,
            links_per_s=round(loaded.manifest.rows["links"] / loaded.seconds, 1),
            operations=times.operations(),
            **loaded.manifest.source,
        )

    @contextmanager
    def prepare(self, context: Context, options: LinkbenchOptions) -> Iterator[Job]:
        """Run the request phase and report its latencies."""
        conn, loaded, described = context.conn, context.loaded, options.described
        graph = GraphSpec.from_json(loaded.recipe)
        expectations.check_options(loaded, graph, options)
        route, warnings = context.admit(connections_each=2)
        has_queries = bool(context.options.queries)
        way = calling.choose(
            conn, loaded, options.calls, has_queries=has_queries, prepared=route.prepared
        )
        if options.reset or loaded.resetting:
            cause = "" if options.reset else "A reset was interrupted. "
            context.progress.note(f"{cause}Resetting the graph first.")
            loading.reset(conn, context.dsn, context.progress)
            loaded = manifest.require(conn, self.schema)
        else:
            expectations.check_data(conn, context.dsn, loaded, context.progress)
        rules = "paper" if graph.original_rules else "current"
        usual = profiles.requests(rules, write_uncorr=options.write_uncorr)
        full = described.requests if described else usual
        requests, partial_mix = selection.narrowed(full, options.only)
        warnings += [*way.warnings, *partial_mix, *expectations.warnings(loaded, graph)]
        if sharded := loaded.layout == "citus":
            warnings.append(shards.CLAIM)
        elif not loaded.kit_wrote:
            warnings += upkeep.vacuum_warnings(conn, self.schema, loading.TABLES)
        stays_fresh = bool(partial_mix) and all(STATEMENTS[n].read_only for n in requests.mix)
        used = loaded if stays_fresh else replace(loaded, kit_wrote=True, runs=loaded.runs + 1)

        def add_details(measured: Measured) -> Measured:
            nonlocal used
            made = measured.warmup_operations + measured.run.succeeded
            if not stays_fresh:
                used = replace(used, requests=loaded.requests + made)
            mix = profiles.name_of_requests(requests)
            profile = mix if mix == loaded.source["profile"] else profiles.CUSTOM
            lists = measured.tally.operations.get("GET_LINKS_LIST")
            details = {
                **loaded.source,
                "profile": profile,
                "options": as_recorded(options),
                "requests": json.loads(json.dumps(asdict(requests))),
                "runs_before": loaded.runs,
                "requests_before": loaded.requests,
                "warmup_requests": measured.warmup_operations,
                "found_share": _found_shares(measured.tally),
                "history_queries": lists.marks if lists else 0,
                "calls": way.name,
            }
            every = [*(described.warnings if described else ()), *measured.run.warnings]
            run = measured.run.extended(
                LinkbenchRun, profile=profile, linkbench=details, warnings=every
            )
            return replace(measured, run=run)

        def count_requests(_: Run) -> None:
            with suppress(psycopg.OperationalError):  # The server may be why the run ended.
                manifest.save(conn, self.schema, used)

        # Replaying an earlier run's requests would find every added link already there.
        seed, clients = (context.options.seed, loaded.runs), context.options.clients
        yield Job(
            self.name,
            LinkbenchWorkload(graph, requests, clients, seed, options.rate, way.statements),
            self.schema,
            loaded,
            route,
            warnings,
            offered_ops_s=options.rate,
            tasks=options.requests,
            tasks_per_client=options.requests_per_client,
            max_failures=options.max_failures,
            tolerates_failures=True,
            on_connected=partial(manifest.save, conn, self.schema, used),
            replaceable=list(STATEMENTS.values()),
            shard_probes=shards.probes(conn) if sharded else (),
            fit_own_sql=own_sql.fit,
            add_details=add_details,
            after_saving=count_requests,
            validate_command="rowhop linkbench validate",
            setup=way.setup,
            form_of=lambda statement, arguments: way.statement_for(statement.operation, arguments),
        )

    def settle(self, given: Given, progress: Progress) -> Given:
        options = given.build(LinkbenchOptions)
        if options.only is not None:  # Spelt in one way, so that equal choices are repeats.
            chosen = selection.select(options.only)
            is_all = len(chosen) == len(STATEMENTS)
            given = given.overruled_by({"only": None if is_all else ",".join(chosen)})
        unlimited = (options.max_failures or 0) < 0
        return given.overruled_by({"max_failures": None}) if unlimited else given

    def with_reset(self, options: LinkbenchOptions) -> LinkbenchOptions:
        return replace(options, reset=True)

    def on_equal_terms(self, options: LinkbenchOptions, company: Company) -> LinkbenchOptions:
        had_no_choice = any(
            isinstance(run, LinkbenchRun) and "calls" not in run.linkbench.options
            for run in company.earlier
        )
        if company.has_own_sql or had_no_choice or any(map(calling.needs_routines, company.loads)):
            return replace(options, calls=options.calls or "routines")
        return options

    def check_data(self, dsn: str, progress: Progress) -> list[consistency.Finding]:
        return consistency.check(dsn, self.schema, progress)

    def commands(self) -> Iterable[click.Command]:
        from rowhop.suites.linkbench import commands  # Only the command line needs them.

        return [commands.validate, commands.explain, commands.reset]


def _found_shares(tally: Tally) -> dict[str, float]:
    """For each request that may miss, how often it met a row."""
    ran = {name: calls for name, calls in tally.operations.items() if calls.service.count}
    shares = {name: ran[name].marks / ran[name].service.count for name in _MAY_MISS if name in ran}
    if multiget := ran.get("MULTIGET_LINK"):
        shares["MULTIGET_LINK"] = multiget.rows / multiget.marks
    return shares
