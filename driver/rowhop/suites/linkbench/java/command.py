"""The `linkbench` command: both phases behind Java LinkBench's own flags, files and log lines."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import click

from rowhop.config.given import PATH
from rowhop.report import text
from rowhop.results import folders
from rowhop.runner import execution, phases
from rowhop.server import databases
from rowhop.suites.linkbench.benchmark import Linkbench
from rowhop.suites.linkbench.java import config as java
from rowhop.suites.linkbench.java import lines as java_lines
from rowhop.suites.linkbench.java.config import JavaConfig, Requesting
from rowhop.suites.linkbench.java.log import JavaLog
from rowhop.suites.linkbench.java.threads import Loaders, Requesters
from rowhop.suites.linkbench.load_times import LoadTimes
from rowhop.suites.linkbench.options import Described
from rowhop.suites.linkbench.results import Graph, LinkbenchRun
from rowhop.suites.linkbench.settings import profiles
from rowhop.terminal import entry
from rowhop.terminal.command import EXIT_STATUS
from rowhop_core.errors import RowhopError, with_file_limit_remedy
from rowhop_loader.linkbench import load as loading
from rowhop_loader.linkbench.filling import Copied

_BAD_ARGUMENTS = 1  # As the Java tool has it.


@click.command(context_settings={"help_option_names": ["-h", "-help", "--help"]})
@click.option("-c", "file", type=PATH, required=True, help="The properties file.")
@click.option("-l", "load", is_flag=True, help="Run the load phase.")
@click.option("-r", "request", is_flag=True, help="Run the request phase.")
@click.option("-D", "overrides", multiple=True, metavar="KEY=VALUE", help="Override a key.")
@click.option("-L", "log_file", type=PATH, help="Append the log to this file too.")
@click.option("-csvstats", "--csvstats", "stats", type=PATH, help="Final statistics, as CSV.")
@click.option("-csvstream", "--csvstream", "stream", type=PATH, help="Each thread's, as it goes.")
def linkbench(
    file: Path,
    load: bool,
    request: bool,
    overrides: Sequence[str],
    log_file: Path | None,
    stats: Path | None,
    stream: Path | None,
) -> int:
    """LinkBench on PostgreSQL, with the flags and files of the Java tool."""
    if not (load or request):
        raise click.UsageError("Give -l for the load phase, -r for the request phase, or both.")
    config = java.read(file, overrides, loading=load, requesting=request)
    if config.requesting and config.requesting.run.out:
        folders.check_run_folder(config.requesting.run.out, config.requesting.run)
    with ExitStack() as files:
        log = JavaLog(config.log, files, log_file, stats, stream)
        log.info(f"Config file: {file}")
        if config.workload_file:
            log.info(f"Workload config file: {config.workload_file}")
        for warning in config.warnings:
            log.say("WARN", warning)
        try:
            status = _phases(config, log, load=load, request=request)
        except RowhopError as error:
            error.args = (java.with_keys_for_flags(with_file_limit_remedy(str(error))),)
            log.say("ERROR", str(error))
            raise
        losses = log.losses()
    for loss in losses:
        click.echo(f"Error: {loss} Any run is saved in its folder.", err=True)
    return status or (2 if losses else 0)


def _phases(config: JavaConfig, log: JavaLog, *, load: bool, request: bool) -> int:
    dsn = databases.find(config.server, config.databases, log, create=load)
    if load and config.requesting:
        phases.check_server(dsn, config.requesting.run)
    if load:
        _load(dsn, config, log)
    else:
        log.info("Skipping load data per the cmdline arg")
    if config.requesting:
        return _request(dsn, config, config.requesting, log)
    why = "since requesters is 0" if request else "per the cmdline arg"
    log.info(f"Skipping request phase {why}")
    return 0


def run(arguments: Sequence[str]) -> int:
    # click would read -Dkey=value as a long option with a value.
    apart = [
        part
        for word in arguments
        for part in (["-D", word[2:]] if word.startswith("-D") and word[2:] else [word])
    ]
    return entry.invoke(linkbench, apart, _BAD_ARGUMENTS)


def _load(dsn: str, config: JavaConfig, log: JavaLog) -> None:
    graph, threads = config.graph, config.storage.jobs or 1
    times, loaders = LoadTimes(), Loaders(threads, graph.nodes, log)

    def on_copied(copied: Copied) -> None:
        times.record(copied)
        loaders.record(copied)

    log.info(f"Starting loaders {threads}")
    log.info(f"Using random seed {graph.seed} as load_random_seed")
    loaded = loading.load(dsn, graph, profiles.name_of_graph(graph), config.storage, log, on_copied)
    loaders.finish()
    record, original = loaded.manifest, config.log.original_load_summary
    log.info(f"{Graph.model_validate(record.source).in_words()}; {record.layout}")
    log.statistics(times.operations(), threads)
    log.info(java_lines.load_summary(record.rows, graph.nodes, loaded.seconds, original=original))


def _request(dsn: str, config: JavaConfig, phase: Requesting, log: JavaLog) -> int:
    options, each = phase.run, phase.options.requests_per_client or 0
    requesters = Requesters(options.clients, each, options.duration_s, log)
    log.info(f"Using random seed {options.seed} as request_random_seed")
    log.info(
        f"Isolation level {options.isolation.upper().replace('-', ' ')}. Java LinkBench uses the "
        "server's default, normally READ COMMITTED; choose with -D isolation=read-committed"
    )
    described = Described(config.graph, phase.spec, config.warnings)
    options = replace(options, report=execution.reports_wanted())
    workload = replace(phase.options, described=described)
    listeners = phases.Listeners(requesters.record)
    run = execution.execute(Linkbench(), dsn, options, workload, log, listeners).as_a(LinkbenchRun)
    requesters.finish()
    _additions(run, log, len(config.warnings))
    _note_layout(run, config.storage, log)
    log.statistics(run.operations, options.clients)
    if run.status != "complete":
        log.say("ERROR", f"REQUEST PHASE ABORTED. {run.error or 'Interrupted.'}")
        return EXIT_STATUS[run.status]
    log.info(java_lines.request_summary(run))
    findings = Linkbench().check_data(dsn, log) if phase.check_count else []
    for finding in findings:
        if finding.violations:
            log.say("ERROR", f"{finding.violations} wrong counts, such as {finding.example}")
            return 1
        log.info("Every count equals its visible links")
    return 0


def _note_layout(run: LinkbenchRun, described: loading.Storage, log: JavaLog) -> None:
    layout, partitions = run.data.layout, run.linkbench.partitions
    tables = f"The tables are {layout}" + (f", in {partitions} parts" if partitions else "")
    if layout == described.layout and partitions in (None, described.partitions):
        log.info(tables)
    else:
        log.say("WARN", f"{tables}, as they were loaded; layout and partitions act only with -l")


def _additions(run: LinkbenchRun, log: JavaLog, shown: int) -> None:
    """What the Java tool does not report, worded so that parsers of its lines pass over it."""
    log.info(run.linkbench.in_words())
    for line in text.describe_pooler(run.pooler):
        log.info(line)
    for measure, title in (("service_us", "Service"), ("response_us", "Response")):
        for name, calls in run.operations.items():
            if calls.count and (times := getattr(calls, measure)):
                figures = " ".join(f"{key}:{value}" for key, value in times)
                log.info(f"{title} time in us, {name.lower()}: {figures}")
    if run.on_time_share is not None:
        log.info(f"Started within 1 s of the schedule: {text.share(run.on_time_share)}")
    log.info(f"Failed: {run.failed}. Retries: {run.retries}. Saved in {run.folder}")
    for warning in run.warnings[shown:]:
        log.say("WARN", warning)
