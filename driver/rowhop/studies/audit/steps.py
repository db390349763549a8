"""Runs the steps of an audit in order, keeping the result of each."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import psycopg

from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.results import record as records
from rowhop.results import stored
from rowhop.results.run import FORMAT_VERSION
from rowhop.runner.execution import execute
from rowhop.runner.phases import RunProgress, check_server
from rowhop.server import databases
from rowhop.server.postgres import PrivateServer
from rowhop.studies import durability, recovery
from rowhop.studies.acid import suite
from rowhop.studies.audit import bundle, checklist, disclosure, preflight, system
from rowhop.studies.audit.findings import Audit, AuditLoad, Validation
from rowhop.suites.snb import notice
from rowhop.suites.snb.benchmark import Snb
from rowhop.suites.snb.checks import validate, validation_file
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.options import Compression, Rate, SnbOptions
from rowhop.suites.snb.results import SnbRun
from rowhop.suites.snb.workload.pacing import StreamTooShortError
from rowhop_core import database
from rowhop_core.errors import InputError, RowhopError
from rowhop_core.options import Option
from rowhop_loader.manifest import Facts
from rowhop_loader.snb import load as loading
from rowhop_loader.snb import sizes
from rowhop_loader.snb.synthetic import generate

DATABASE = "audit"
"""The audit's database on the private server, so that the user's own loads stay."""
_PROBE_S = 10
_SHARE_OF_CAPACITY = 0.6
_STEPS = 7
_APART = "load and validation of the validation data"


@dataclass(frozen=True)
class AuditRequest:
    data: Annotated[
        Path | None, Option("The Datagen folder or archive to load.", default_text="generated")
    ] = None
    scale: Annotated[
        float,
        Option(
            "The scale factor of the generated data.", low=generate.SMALLEST, high=generate.LARGEST
        ),
    ] = 0.1
    validation: Annotated[
        Path | None, Option("Check the answers against this validation file.")
    ] = None
    pricing: Annotated[Path | None, Option("A TOML file that describes and prices the system.")] = (
        None
    )
    layout: Annotated[
        Literal["partitioned", "plain"], Option("How the large tables are stored.")
    ] = "partitioned"
    replace: Annotated[bool, Option("With --dsn, replace data that is loaded there.")] = False
    rate: Rate = None
    tcr: Compression = None
    rounds: Annotated[int, Option("How many times to run the ACID tests.", low=1, high=10**6)] = 1
    crash_after_s: Annotated[
        float,
        Option(
            "Seconds into a second run at which the server is killed.",
            key="crash-after",
            high=FOREVER_S,
        ),
    ] = 10
    implementation: loading.ImplementationName = "tuned"
    validation_data: Annotated[
        Path | None,
        Option(
            "The data that the validation file is for. It is loaded first, and then replaced.",
            default_text="that of the run",
        ),
    ] = None


class _StopError(Exception):
    """A step failed in a way that leaves the later ones without meaning."""


def audit(
    server: PrivateServer | str, options: RunOptions, request: AuditRequest, progress: RunProgress
) -> Audit:
    """`server` is the private one, or a connection string. A step that fails ends the audit."""
    folder = options.out or Path("results", records.new_run_id("audit"))
    pace = SnbOptions(
        request.tcr, request.rate, ldbc_results=True, implementation=request.implementation
    )
    implementation = choose(request.implementation)
    preflight.check_folder(folder, options, pace)
    if request.validation_data and not request.validation:
        raise InputError("--validation-data goes with --validation. Name the file of answers.")
    for path in (request.data, request.validation, request.validation_data):
        if path and not path.exists():
            raise InputError(f"There is no {path}. Check the path.")
    if request.validation and request.validation.is_file():  # A pipe can be read only once.
        deque(validation_file.cases(request.validation), maxlen=0)
    pricing = system.read_pricing(request.pricing) if request.pricing else None
    private = server if isinstance(server, PrivateServer) else None
    dsn = private.start(progress).dsn() if private else str(server)
    if private:
        preflight.check_crash_test(implementation)
    log_from = private.log.stat().st_size if private else 0
    check_server(dsn, options)
    options = replace(options, out=folder)
    steps = _Steps(implementation, dsn, private, options, pace, request, progress)
    started_at, refusal = datetime.now(UTC).isoformat(timespec="seconds"), None
    with ExitStack() as lock:
        load = steps.load(lock)
        with database.connect(steps.dsn) as conn:
            implementation.set_up(conn)
            unsafe_settings = durability.unsafe_settings(conn, implementation.schema)
        steps.result = report = Audit(
            format_version=FORMAT_VERSION,
            status="complete",
            error=None,
            folder=str(folder.resolve()),
            started_at=started_at,
            private_server=private is not None,
            pricing=pricing,
            load=load,
            unsafe_settings=unsafe_settings,
            system=system.describe(steps.dsn),  # Only now, as the load may add an extension.
            validation=steps.validated_apart,
            acid=None,
            run=None,
            consistency=None,
            recovery=None,
            step_seconds={},
            checklist=[],
            notice=notice.NOT_LDBC_RESULTS,
        )
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for step in (steps.validate, steps.acid, steps.measure, lock.close, steps.recover):
                step()
        except KeyboardInterrupt:
            report.status = "interrupted"
        except (RowhopError, _StopError, psycopg.Error, OSError) as error:
            report.status, report.error = "failed", " ".join(str(error).split())
            refusal = error if isinstance(error, InputError) else None
    report.step_seconds, report.checklist = steps.seconds, list(checklist.judge(report))
    if report.status == "complete" and (failed := checklist.failed_checks(report)):
        report.status, report.error = "failed", f"These checks failed: {', '.join(failed)}."
    if report.run and report.run.notice:
        report.notice = report.run.notice
    stored.write(report, folder / "audit.json")
    bundled = bundle.write(report, implementation.sql_folders(), private, log_from)
    disclosure.write(report, folder, bundled)
    if refusal:
        raise InputError(f"{refusal} The steps before that are in {folder / 'report.html'}.")
    return report


@dataclass
class _Steps:
    implementation: Implementation
    dsn: str
    private: PrivateServer | None
    options: RunOptions
    pace: SnbOptions
    request: AuditRequest
    progress: RunProgress
    seconds: dict[str, float] = field(default_factory=dict)
    validated_apart: Validation | None = None
    result: Audit = field(init=False)
    """Set after the load."""

    def load(self, lock: ExitStack) -> AuditLoad:
        """Touches no database before the files have proved fit. Then adds the audit's lock."""
        request = self.request
        with self._step(1, "load"):
            wanted = loading.LoadRequest(
                request.data,
                generate=request.scale,
                layout=request.layout,
                replace=request.replace or bool(self.private),
                free_bytes=self.private.free_bytes() if self.private else None,
            )
            with loading.opened(wanted, self.progress) as files:
                preflight.check_inputs(files.path, files.data, self.options, self.pace)
                if self.private:
                    self.dsn = databases.find(self.dsn, [DATABASE], self.progress, create=True)
                lock.enter_context(database.exclusive(self.dsn, DATABASE))
                if request.validation and request.validation_data:
                    self._validate_apart(
                        request.validation, replace(wanted, path=request.validation_data)
                    )
                    files.steps.began += self.seconds[_APART]
                    wanted = replace(wanted, replace=True)
                    self._announce(1, "load of the run's data")
                loaded = self.implementation.load(self.dsn, wanted, files)
        self.seconds["load"] = round(self.seconds["load"] - self.seconds.get(_APART, 0), 1)
        with database.connect(self.dsn) as conn:
            return system.describe_load(conn, self.implementation.schema, loaded)

    def validate(self) -> None:
        if self.validated_apart:
            self._announce(2, "The answers were validated on their own data")
        elif path := self.request.validation:
            with self._step(2, "validation"):
                self.result.validation = self._validated(path, self.result.load.source)
        else:
            self._announce(2, "No validation: name a file with --validation")

    def _validate_apart(self, answers: Path, data: loading.LoadRequest) -> None:
        with self._step(1, _APART):
            with loading.opened(data, self.progress) as files:
                loaded = self.implementation.load(self.dsn, data, files).manifest
            scale = sizes.scale_factor(loaded.rows["persons"], synthetic=loaded.source["synthetic"])
            named = f"{data.path}, with {sum(loaded.rows.values()):,} rows"
            try:
                found = self._validated(answers, loaded.source)
            except InputError as error:
                raise InputError(
                    f"{error} The database now holds the --validation-data: {named}."
                ) from None
            self.validated_apart = found.replace(own_scale_factor=scale, own_data=named)

    def _validated(self, path: Path, source: Facts) -> Validation:
        request = validate.ValidationRequest(path)
        done = validate.validate(
            self.implementation, self.dsn, self.options, request, self.progress
        )
        first = done.first_mismatches[:10]
        return Validation(
            file=path.name,
            checked=done.checked.total(),
            mismatches=done.mismatches.total(),
            lacking=done.lacking,
            synthetic=source["synthetic"],
            first_mismatches=[
                f"line {m.case.line}: {m.case.operation.name}: {m.difference.field}" for m in first
            ],
        )

    def acid(self) -> None:
        level, rounds, seed = self.options.isolation, self.request.rounds, self.options.seed
        with self._step(3, "ACID tests"):
            self.result.acid = suite.run(self.dsn, [level], rounds, seed, self.progress)

    def measure(self) -> None:
        pace, note = self.pace, self.progress.note
        chosen = bool(pace.tcr or pace.rate)
        if not chosen:
            probe_s = min(_PROBE_S, self.options.duration_s)
            short = replace(self.options, duration_s=probe_s, warmup_s=probe_s / 5, report=False)
            with self._step(4, "choice of a rate"):
                probe = self._run("full-speed", short, replace(pace, ldbc_results=False))
            pace = replace(pace, rate=_SHARE_OF_CAPACITY * probe.throughput_ops_s)
        with self._step(5, "warm-up and measurement"):
            try:
                self.result.run = self._run("run", self.options, pace)
            except StreamTooShortError as error:
                if chosen or not error.highest_rate:
                    raise
                note("The update stream is too short for that rate, so it is lowered.")
                slower = replace(pace, rate=0.98 * error.highest_rate)
                self.result.run = self._run("run", self.options, slower)
        with self._step(6, "consistency"):
            findings = self.implementation.check_consistency(self.dsn, self.progress)
        self.result.consistency = {finding.name: finding.violations for finding in findings}

    def recover(self) -> None:
        if not (server := self.private):
            self._announce(7, "No crash test: only the private server is ever killed")
            return
        assert self.result.run
        mix, after_s, progress = self.result.run.snb, self.request.crash_after_s, self.progress
        pace = replace(self.pace, tcr=mix.tcr, rate=None, ldbc_results=False)
        stream_s = (mix.stream_simulated_ms or 0) * (mix.tcr or 0) / 1000
        if recovery.seconds_needed(after_s) > stream_s:
            after_s = recovery.latest_crash_s(stream_s)
            progress.note(f"The update stream is short, so the crash comes after {after_s:.1f} s.")
        request = recovery.RecoveryRequest(["snb"], 1, after_s, 0.95, pace, DATABASE)
        with self._step(7, "crash and recovery"):
            self.result.recovery = recovery.check(server, self.options, request, progress)

    def _run(self, name: str, options: RunOptions, pace: SnbOptions) -> SnbRun:
        assert options.out
        options = replace(options, out=options.out / name)
        run = execute(Snb(), self.dsn, options, pace, self.progress).as_a(SnbRun)
        if run.status == "interrupted":
            raise KeyboardInterrupt
        if run.data.loaded_at != self.result.load.loaded_at:
            raise _StopError("Another command replaced the data during the audit.")
        if run.status == "failed":
            raise _StopError(f"The run in {run.folder} failed: {run.error}")
        return run

    def _announce(self, number: int, text: str) -> None:
        self.progress.note(f"[{number}/{_STEPS}] {text[0].upper()}{text[1:]}.")

    @contextmanager
    def _step(self, number: int, name: str) -> Iterator[None]:
        self._announce(number, name)
        began = time.monotonic()
        yield
        self.seconds[name] = round(time.monotonic() - began, 1)
