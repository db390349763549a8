"""Turns the options, the manifest and the input files into a workload that is ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from rowhop.config.models import RunOptions
from rowhop.engine.contract import Statement
from rowhop.runner import sampling, variety
from rowhop.suites.snb import notice
from rowhop.suites.snb.operations import COMPLEX, INSERTS, SHORT, in_category
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.results import Mix
from rowhop.suites.snb.workload import fit, inputs, mix, selection
from rowhop.suites.snb.workload.counting import ScheduleCounter
from rowhop.suites.snb.workload.inputs import ParameterRow
from rowhop.suites.snb.workload.pacing import Forecast
from rowhop.suites.snb.workload.schedule import Schedule
from rowhop.suites.snb.workload.short_reads import BUFFER_IDS, SpareIds, WalkLengths
from rowhop.suites.snb.workload.tasks import SnbWorkload
from rowhop_core.errors import InputError
from rowhop_loader.manifest import Manifest
from rowhop_loader.snb import folders, sizes, streams

_SPARE_IDS = 20_000
_RATE_TOLERANCE = 0.05


@dataclass
class Plan:
    workload: SnbWorkload
    parameter_rows: dict[str, list[ParameterRow]]
    mix: Mix
    warnings: list[str]
    notes: list[str] = field(default_factory=list)
    offered_ops_s: float | None = None
    warmup_tasks: int | None = None
    """The most that the warm-up may take from the stream."""
    tasks: int | None = None


def make(
    run: RunOptions,
    options: SnbOptions,
    loaded: Manifest,
    statements: Mapping[str, Statement],
    lacks: Mapping[str, str] | None = None,
) -> Plan:
    """Reads files only, so it can refuse before anything in the database is touched."""
    wanted = selection.select(options.only)
    selected = selection.available(wanted, options.only, lacks or {})
    reads, shorts, inserts = (
        [op for op in in_category(category) if op.name in selected]
        for category in (COMPLEX, SHORT, INSERTS)
    )
    warnings = [notice.SYNTHETIC] if loaded.source["synthetic"] else []
    warnings += options.file_warnings
    if left_out := [name for name in wanted if name not in selected]:
        warnings.append(
            f"The mix is partial: this implementation cannot run {', '.join(left_out)}. Its "
            "throughput does not compare with that of the full mix."
        )
    persons = loaded.rows["persons"]
    factor = sizes.scale_factor(persons, synthetic=loaded.source["synthetic"])
    if options.scale and not sizes.agree(options.scale, factor):
        raise InputError(
            f"--scale is {options.scale:g}, but the loaded data has {persons:,} persons, which is "
            f"scale {factor:g}. Leave --scale out, or load data of that size."
        )
    # Without a complex read to follow, short reads keep the places of all of them.
    slots = [op.name for op in reads or (in_category(COMPLEX) if shorts else [])]
    frequencies, of_scale, source = mix.frequencies(persons, factor, options, slots, warnings)
    updates = _input_folder("updates", options.updates, loaded, required=bool(inserts))
    parameters = _input_folder("parameters", options.parameters, loaded, required=bool(reads))
    rows = inputs.read_parameters(parameters, reads) if parameters else {}
    span = _stream_span(updates, selected, warnings) if updates and inserts else None
    stream_ms = span.last_ms - span.first_ms if span else None
    interleave_ms, interleave_from = mix.interleave(
        persons, options, updates, warnings, inserts=bool(inserts)
    )
    schedule = Schedule(
        start_ms=span.first_ms if span else 0,
        read_gaps_ms={name: frequencies[name] * interleave_ms for name in slots},
        stream_files=tuple(streams.files(updates)) if updates and inserts else (),
        inserts=tuple(op.name for op in inserts),
    )
    warnings += mix.check_gaps(schedule.read_gaps_ms, stream_ms, options)
    walks = WalkLengths(selected, run.seed, options.dissipation)
    counter = ScheduleCounter(schedule, lambda count: (count if reads else 0) + walks.total(count))
    forecast = Forecast(counter, stream_ms, run, options)
    tcr = options.tcr
    if options.rate:
        tcr = forecast.tcr_for(options.rate)
    elif tcr:
        forecast.check_tcr(tcr)
    arguments = {name: [row.arguments for row in listed] for name, listed in rows.items()}
    distinct = {name: len(set(calls)) for name, calls in arguments.items()}
    remedy = f"Give each file in {parameters} at least {variety.FEWEST} different rows."
    warnings += variety.warnings(distinct, "parameter rows", remedy)
    called = {name: statements[name] for name in selected}
    plan = Plan(
        SnbWorkload(called, schedule, arguments, tcr, options.dissipation, run.seed, SpareIds()),
        rows,
        Mix(
            scale_factor=factor,
            synthetic=loaded.source["synthetic"],
            frequencies_of_scale=of_scale,
            frequencies_from=source,
            frequencies=frequencies,
            update_interleave_ms=interleave_ms,
            update_interleave_from=interleave_from,
            rate=options.rate,
            tcr=tcr,
            stream_simulated_ms=stream_ms,
            operations=options.operations,
            short_read_dissipation=options.dissipation,
            selected=list(selected),
            updates=str(updates) if updates else None,
            parameters=str(parameters) if parameters else None,
            distinct_parameters=distinct,
        ),
        warnings,
    )
    _predict(plan, forecast, run, options)
    return plan


def fit_to_data(plan: Plan, data: fit.LoadedData) -> None:
    """Check the inputs against freshly loaded or reset data, and draw any ids needed from it."""
    workload = plan.workload
    fit.check_streams(data, workload.schedule)
    folder = plan.mix.updates
    stream_files = streams.files(Path(folder)) if folder else []
    plan.warnings += fit.check_parameters(data, plan.parameter_rows, stream_files)
    plan.warnings += fit.idle_parameters(data, plan.parameter_rows)
    selected = [statement.category for statement in workload.statements]
    if SHORT in selected:
        places = [data.implementation.rows_of("person"), data.implementation.rows_of("message")]
        if selected.count(COMPLEX) == len(in_category(COMPLEX)):
            # Only the first few walks lack ids, which is no reason to read whole tables.
            places = [f"(SELECT id FROM {p} ORDER BY id LIMIT {BUFFER_IDS}) AS few" for p in places]
        ids = (sampling.ids(data.conn, place, _SPARE_IDS, workload.seed) for place in places)
        plan.workload = replace(workload, spare_ids=SpareIds(*ids))


def _input_folder(
    kind: str, given: Path | None, loaded: Manifest, *, required: bool
) -> Path | None:
    find = folders.updates_folder if kind == "updates" else folders.parameters_folder
    if given:
        return find(given)
    remembered = loaded.source[kind]
    if remembered and Path(remembered).is_dir():
        return find(Path(remembered)) if required else Path(remembered)
    if not required:
        return None
    what = "update streams" if kind == "updates" else "substitution parameters"
    cause = f"were in {remembered}, which is gone" if remembered else "were not found at the load"
    otherwise = ", or run without inserts: --only reads" if kind == "updates" else ""
    raise InputError(f"The {what} {cause}. Name their folder with --{kind}{otherwise}.")


def _stream_span(folder: Path, selected: tuple[str, ...], warnings: list[str]) -> streams.Span:
    span = streams.span(folder)
    if span is None:
        raise InputError(f"The update streams in {folder} are empty. Get a fresh copy.")
    forum_streams = [path for path in streams.files(folder) if "_forum.csv" in path.name]
    needs_them = any(name.startswith("INS") and name != "INS1" for name in selected)
    if needs_them and all(map(streams.is_empty, forum_streams)):
        raise InputError(
            f"{folder} has no lines in any updateStream_*_forum.csv, and those hold INS2 to INS8. "
            "Get a fresh copy, or run without them: --only reads,INS1."
        )
    warnings += streams.warnings_about(folder, span)
    return span


def _predict(plan: Plan, forecast: Forecast, run: RunOptions, options: SnbOptions) -> None:
    tcr, stream_ms = plan.workload.tcr, plan.mix.stream_simulated_ms
    if options.operations:
        plan.warmup_tasks, plan.tasks = forecast.counted_tasks()
    if tcr is not None:
        offer = forecast.offer(tcr)
        plan.offered_ops_s = round(offer.ops_s, 6)
        if options.rate and abs(offer.ops_s / options.rate - 1) > _RATE_TOLERANCE:
            plan.warnings.append(
                f"The schedule offers {offer.ops_s:.4g} ops/s, not the {options.rate:g} asked for, "
                "since its operations come in bursts. A longer run comes closer."
            )
        note = f"Offering {offer.ops_s:,.0f} ops/s, at a time compression of {tcr:.4g}."
        if options.operations:
            note += f" The measured operations are due over {offer.seconds:,.1f} s."
        if stream_ms is not None:
            note += f" The update stream lasts {stream_ms * tcr / 1000:,.0f} s."
        plan.notes.append(note)
    elif stream_ms is not None and not options.operations:
        seconds = run.warmup_s + run.duration_s
        tasks, operations = forecast.whole_stream()
        plan.warmup_tasks = int(tasks * run.warmup_s / seconds)
        plan.notes.append(
            f"The update stream holds about {operations:,.0f} operations with its reads. It lasts "
            f"{seconds:g} s up to {operations / seconds:,.0f} ops/s; a faster run ends early."
        )
