"""Prepares both sides, measures them in slices or in whole runs, and saves what it found."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from rowhop.config.models import FOREVER_S, LONGEST_WARMUP_S
from rowhop.results import comparison as comparing
from rowhop.results import folders, record
from rowhop.results.comparison import Comparison
from rowhop.results.run import Run, Status
from rowhop.results.tally import ProgressSample
from rowhop.runner import execution, recording, saving
from rowhop.runner.job import RunProgress
from rowhop.runner.stage import connected
from rowhop.server import throwaway
from rowhop.studies.ab import background, changes, sides, slices
from rowhop.studies.ab.background import Background
from rowhop.studies.matrix import execution as matrices
from rowhop.studies.matrix.plan import Variant
from rowhop.studies.matrix.servers import named_dsn_of
from rowhop.suites import registry
from rowhop_core.errors import InputError
from rowhop_core.options import Option, declared
from rowhop_core.processes import signals_noted

FILES = ("a", "b", "runs", "ab.json", "comparison.html", "comparison.md")


def _keys(help_text: str, short: str | None = None) -> Option:
    return Option(help_text, short=short, metavar="KEY=VALUE")


@dataclass(frozen=True)
class AbRequest:
    workload: Annotated[
        str, Option("What to run.", form="argument", metavar="WORKLOAD", choices=registry.names)
    ]
    both: Annotated[Sequence[str], _keys("A key for both sides. Repeat it for several.")] = field(
        default=(), repr=False
    )
    a: Annotated[Sequence[str], _keys("A key for A, the baseline.", "a")] = field(
        default=(), repr=False
    )
    b: Annotated[Sequence[str], _keys("A key for B.", "b")] = field(default=(), repr=False)
    duration_s: Annotated[
        float,
        Option("Seconds to measure, for both sides together.", "duration", "T", high=FOREVER_S),
    ] = 60.0
    fail_over: Annotated[
        float | None,
        Option(
            "Exit with 1 if B is surely slower, and by more than this.", low=0, metavar="PERCENT"
        ),
    ] = None
    strict: Annotated[bool, Option("Also exit with 1 if that could not be ruled out.")] = False
    whole_runs: Annotated[
        int | None,
        Option(
            "Make this many whole runs of each side, in turn, and no slices. Use it where the "
            "sides differ in background work.",
            low=1,
            high=1000,
        ),
    ] = None
    out: Annotated[
        Path | None, Option("The folder for the results.", default_text="results/<id>")
    ] = None
    replace: Annotated[bool, Option("Replace data in a database that a side names.")] = False


@dataclass(frozen=True)
class Findings:
    status: Status
    folder: Path
    runs: Sequence[Run]
    comparison: Comparison | None
    """None if a side measured nothing."""
    pairs: int | None = None
    """Of slices; None for whole runs."""
    settling_s: dict[str, float | None] = field(default_factory=dict)
    background: Background | None = None
    advice: Sequence[str] = ()

    @property
    def measured_s(self) -> float:
        return sum(run.duration_s for run in self.runs)


def answer(
    request: AbRequest,
    named_dsn: str | None,
    progress: RunProgress,
    between_runs: Callable[[], None] = lambda: None,
) -> Findings:
    folder = request.out or Path("results", record.new_run_id(f"ab-{request.workload}"))
    folders.check_folder(folder, FILES)
    a, b = sides.variants(request.workload, request.both, request.a, request.b)
    variants = _timed(a, request), _timed(b, request)
    if request.whole_runs:
        matrix = sides.as_matrix(variants, request.whole_runs, named_dsn)
        wanted = matrices.MatrixRequest(matrix, named_dsn, folder, request.replace)
        borrows = any(not v.load and named_dsn_of(v, named_dsn) is None for v in matrix.variants)
        with throwaway.left_as_found() if borrows else nullcontext():
            return _of_whole_runs(matrices.execute(wanted, progress, between_runs), variants)
    # A signal that comes once the measuring has begun must not cost what was measured.
    with ExitStack() as guard, sides.ready(variants, named_dsn, request.replace, progress) as ready:
        return _in_slices(ready, request.duration_s, folder, progress, guard)


def _timed(variant: Variant, request: AbRequest) -> Variant:
    limits = [one.key for one in declared(variant.benchmark.options) if one.option.limits_run]
    if given := sorted(variant.run.keys() & {"duration", *limits}):
        raise InputError(f"Leave out run.{given[0]}: --duration limits both sides together.")
    each_s = request.duration_s / 2 / (request.whole_runs or 1)
    has_plans = bool(variant.benchmark.schema)  # A script is no one statement.
    usual = {"warmup": min(each_s / 10, LONGEST_WARMUP_S), "plans": has_plans, "progress": 10}
    return replace(variant, run={**usual, **variant.run, "duration": each_s})


def _in_slices(
    ready: Sequence[sides.Side],
    duration_s: float,
    folder: Path,
    progress: RunProgress,
    guard: ExitStack,
) -> Findings:
    options = [
        replace(side.options, out=folder / name.lower(), label=name)
        for name, side in zip("AB", ready, strict=True)
    ]
    if "seed" not in ready[1].variant.run and "seed" not in ready[0].variant.run:
        options[1] = replace(options[1], seed=options[0].seed)  # A workload may draw its own.
    signalled, voices = threading.Event(), [_Named(name, progress) for name in "AB"]
    with ExitStack() as locks:
        jobs = [
            locks.enter_context(
                execution.prepared(side.benchmark, side.dsn, own, side.workload_options, voice)
            )
            for side, own, voice in zip(ready, options, voices, strict=True)
        ]
        with ExitStack() as clients:
            stages = [
                clients.enter_context(
                    connected(job.job, job.conn, side.dsn, own, job.destination, voice)
                )
                for job, side, own, voice in zip(jobs, ready, options, voices, strict=True)
            ]
            progress.note(f"Measuring A and B in turn, for {duration_s:g} s after a warm-up.")
            guard.enter_context(signals_noted(signalled.set))
            done = slices.alternate(stages, duration_s, signalled.is_set)
        runs = [
            job.save(recording.record(stage, phases))
            for job, stage, phases in zip(jobs, stages, done.phases, strict=True)
        ]
    for run, own in zip(runs, options, strict=True):
        saving.publish(run, own, progress)
    status = _status(runs, interrupted=done.interrupted)
    if not all(run.succeeded for run in runs):
        return Findings(status, folder, runs, None, done.blocks.pairs)
    compared = _as_given(changes.compare(runs[0], runs[1], done.blocks), [s.variant for s in ready])
    settling_s = changes.settling_s(compared, done.blocks, sum(run.duration_s for run in runs))
    one_server = len({(run.server.host, run.server.port) for run in runs}) == 1
    behind = background.judge(done.tracks, compared.differences, one_server=one_server)
    can_be_longer = not any(run.ended_early for run in runs)
    advice = [*(changes.advice(settling_s) if can_be_longer else ()), *behind.sentences]
    if not runs[0].operations.keys() & runs[1].operations.keys():
        advice.append(
            "The sides have no operation in common. To compare two scripts, give their files the "
            "same name, in two folders."
        )
    if any(run.offered_ops_s for run in runs):
        advice.append(
            "No backlog outlasts a slice, so only service times are compared. For response times "
            "and the share on time, add --whole-runs 3."
        )
    elif done.blocks.is_rough:
        advice.append(
            "Some calls took much of a slice, so a side's throughput may be far too high. The "
            "interval allows for that. Raise --duration, which makes the slices longer, or add "
            "--whole-runs 3."
        )
    return Findings(status, folder, runs, compared, done.blocks.pairs, settling_s, behind, advice)


def _of_whole_runs(done: matrices.Done, variants: Sequence[Variant]) -> Findings:
    if done.refusal:
        raise done.refusal
    a, b = ([run for of, _, run in done.runs if of.name == one.name] for one in variants)
    compared = None
    if a and b:
        compared = _as_given(
            comparing.compare(comparing.Side("A", a), comparing.Side("B", b)), variants
        )
    runs = [run for _, _, run in done.runs]
    return Findings(_status(runs, interrupted=done.interrupted), done.folder, runs, compared)


def _as_given(compared: Comparison, variants: Sequence[Variant]) -> Comparison:
    """Without the labels and scratch databases, and with the settings that no run records."""
    differences = {
        key: values
        for key, values in compared.differences.items()
        if key != "label" and not (key == "server.database" and "rowhop_ab_" in str(values))
    }
    a, b = (variant.settings for variant in variants)
    for name in sorted({name for name, _ in a.items() ^ b.items()}):
        if name not in map(str.lower, compared.baseline.runs[0].server.settings):
            hidden = ("…" if name in given else None for given in (a, b))  # It may hold a password.
            differences.setdefault(f"server.settings.{name}", (next(hidden), next(hidden)))
    return replace(compared, differences=differences)


def _status(runs: Sequence[Run], *, interrupted: bool) -> Status:
    if interrupted:
        return "interrupted"
    return "failed" if any(run.status != "complete" for run in runs) else "complete"


@dataclass(frozen=True)
class _Named:
    """Puts a side's name before all that it says."""

    name: str
    progress: RunProgress

    def note(self, text: str) -> None:
        self.progress.note(f"{self.name}: {text}")

    def pulse(self, phase: str, sample: ProgressSample) -> None:
        self.progress.pulse(f"{self.name}: {phase}", sample)

    def begin(self, step: str, total: int | None) -> None:
        self.progress.begin(step, total)

    def advance(self, amount: int) -> None:
        self.progress.advance(amount)

    def end(self, step: str, seconds: float | None) -> None:
        self.progress.end(step, seconds)
