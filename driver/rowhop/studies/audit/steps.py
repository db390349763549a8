"""Runs the steps of an audit in order, keeping what each found."""

import json
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import psycopg

from rowhop.config.models import RunOptions, SnbOptions
from rowhop.results import record as records
from rowhop.results.record import Record
from rowhop.results.run import FORMAT_VERSION
from rowhop.runner.phases import RunProgress, check_server
from rowhop.server import databases
from rowhop.server.postgres import PrivateServer
from rowhop.studies import durability, recovery
from rowhop.studies.acid import suite
from rowhop.studies.audit import bundle, checklist, disclosure, preflight, system
from rowhop.suites.snb import benchmark as snb
from rowhop.suites.snb import notice
from rowhop.suites.snb.checks import validate, validation_file
from rowhop.suites.snb.workload.pacing import StreamTooShortError
from rowhop_core import database
from rowhop_core.errors import InputError, RowhopError
from rowhop_loader import consistency
from rowhop_loader.manifest import Layout
from rowhop_loader.snb import load as loading

DATABASE = "audit"
"""On the private server, so that the user's own loads stay."""
_PROBE_S = 10
_SHARE_OF_CAPACITY = 0.6
_STEPS = 7


@dataclass(frozen=True)
class AuditRequest:
    data: Path | None = None
    scale: float = 0.1
    validation: Path | None = None
    pricing: Path | None = None
    layout: Layout = "partitioned"
    replace: bool = False
    rate: float | None = None
    tcr: float | None = None
    rounds: int = 1
    crash_after_s: float = 10


class _StopError(Exception):
    """A step failed in a way that leaves the later ones without meaning."""


def audit(
    server: PrivateServer | str,
    options: RunOptions,
    request: AuditRequest,
    home: Path,
    progress: RunProgress,
) -> Record:
    """On the private server, or on the one of a connection string. Later steps may be missing."""
    folder = options.out or Path("results", records.new_run_id("audit"))
    pace = SnbOptions(request.tcr, request.rate, ldbc_results=True)
    preflight.check_folder(folder, options, pace)
    for path in (request.data, request.validation):
        if path and not path.exists():
            raise InputError(f"There is no {path}. Check the path.")
    if request.validation and request.validation.is_file():  # A pipe can be read only once.
        deque(validation_file.cases(request.validation), maxlen=0)
    pricing = system.read_pricing(request.pricing) if request.pricing else None
    private = server if isinstance(server, PrivateServer) else None
    dsn = private.start(progress).dsn() if private else str(server)
    log_from = private.log.stat().st_size if private else 0
    check_server(dsn, options)
    found: Record = {
        "format_version": FORMAT_VERSION,
        "status": "complete",
        "error": None,
        "folder": str(folder.resolve()),
        "started_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "private_server": private is not None,
        "pricing": pricing,
        **dict.fromkeys(["load", "validation", "acid", "run", "consistency", "recovery"]),
        "step_seconds": {},
    }
    steps = _Steps(dsn, private, replace(options, out=folder), pace, request, home, progress, found)
    refusal = None
    with ExitStack() as lock:
        steps.load(lock)
        found["system"] = system.describe(steps.dsn)  # The load may have added an extension.
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for step in (steps.validate, steps.acid, steps.measure, lock.close, steps.recover):
                step()
        except KeyboardInterrupt:
            found["status"] = "interrupted"
        except (RowhopError, _StopError, psycopg.Error, OSError) as error:
            found |= {"status": "failed", "error": " ".join(str(error).split())}
            refusal = error if isinstance(error, InputError) else None
    found["checklist"] = list(map(asdict, checklist.judge(found)))
    if found["status"] == "complete" and (failed := checklist.failed_checks(found)):
        found |= {"status": "failed", "error": f"These checks failed: {', '.join(failed)}."}
    found["notice"] = found["run"]["notice"] if found["run"] else notice.NOT_LDBC_RESULTS
    (folder / "audit.json").write_text(json.dumps(found, indent=2) + "\n", "utf-8")
    disclosure.write(found, folder, bundle.write(found, folder, private, log_from))
    if refusal:
        raise InputError(f"{refusal} The steps before that are in {folder / 'report.html'}.")
    return found


@dataclass
class _Steps:
    dsn: str
    private: PrivateServer | None
    options: RunOptions
    pace: SnbOptions
    request: AuditRequest
    home: Path
    progress: RunProgress
    found: Record

    def load(self, lock: ExitStack) -> None:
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
                loaded = loading.load_opened(self.dsn, wanted, files)
        kept = {
            key: getattr(loaded.manifest, key)
            for key in ("layout", "loaded_at", "source", "rows", "steps")
        }
        with database.connect(self.dsn) as conn:
            self.found["load"] = {
                "seconds": round(loaded.seconds, 3),
                **kept,
                **system.schema(conn),
            }
            self.found["unsafe_settings"] = durability.unsafe_settings(conn, "snb")

    def validate(self) -> None:
        if not (path := self.request.validation):
            self.progress.note(f"[2/{_STEPS}] No validation: name a file with --validation.")
            return
        with self._step(2, "validation"):
            shown: list[str] = []

            def note(mismatch: validate.Mismatch) -> None:
                if len(shown) < 10:
                    shown.append(
                        f"line {mismatch.line}: {mismatch.operation}: {mismatch.difference.field}"
                    )

            result = validate.validate(self.dsn, self.options, path, self.progress, note)
        self.found["validation"] = {
            "file": path.name,
            "checked": result.checked.total(),
            "mismatches": result.mismatches.total(),
            "lacking": result.lacking,
            "first_mismatches": shown,
        }

    def acid(self) -> None:
        with self._step(3, "ACID tests"):
            level, rounds = self.options.isolation, self.request.rounds
            self.found["acid"] = suite.run(
                self.dsn, [level], rounds, self.options.seed, self.progress
            )

    def measure(self) -> None:
        pace = self.pace
        chosen = bool(pace.tcr or pace.rate)
        if not chosen:
            with self._step(4, "choice of a rate"):
                probe_s = min(_PROBE_S, self.options.duration_s)
                short = replace(
                    self.options, duration_s=probe_s, warmup_s=probe_s / 5, report=False
                )
                capacity = self._run("full-speed", short, SnbOptions())["throughput_ops_s"]
            pace = replace(pace, rate=_SHARE_OF_CAPACITY * capacity)
        with self._step(5, "warm-up and measurement"):
            try:
                self.found["run"] = self._run("run", self.options, pace)
            except StreamTooShortError as error:
                if chosen or not error.highest_rate:
                    raise
                self.progress.note(
                    "The update stream is too short for that rate, so it is lowered."
                )
                slower = replace(pace, rate=0.98 * error.highest_rate)
                self.found["run"] = self._run("run", self.options, slower)
        with self._step(6, "consistency"):
            findings = consistency.check(self.dsn, self.progress, ["snb"])
        self.found["consistency"] = {own.name: own.violations for own in findings}

    def recover(self) -> None:
        if not self.private:
            self.progress.note(
                f"[7/{_STEPS}] No crash test: only the private server is ever killed."
            )
            return
        measured, after_s = self.found["run"]["snb"], self.request.crash_after_s
        pace, stream_s = (
            SnbOptions(measured["tcr"]),
            measured["stream_simulated_ms"] * measured["tcr"] / 1000,
        )
        if recovery.seconds_needed(after_s) > stream_s:
            after_s = max(0.1, stream_s - 3.1, min(stream_s / 2, stream_s - 1) - 0.05)
            self.progress.note(
                f"The update stream is short, so the crash comes after {after_s:.1f} s."
            )
        request = recovery.RecoveryRequest(["snb"], 1, (0.95 * after_s, after_s), pace, DATABASE)
        with self._step(7, "crash and recovery"):
            self.found["recovery"] = recovery.check(
                self.private, self.options, request, self.home / "data", self.progress
            )

    def _run(self, name: str, options: RunOptions, pace: SnbOptions) -> Record:
        assert options.out
        record = snb.run(self.dsn, replace(options, out=options.out / name), pace, self.progress)
        if record["status"] == "interrupted":
            raise KeyboardInterrupt
        if record["data"]["loaded_at"] != self.found["load"]["loaded_at"]:
            raise _StopError("Another command replaced the data during the audit.")
        if record["status"] == "failed":
            raise _StopError(f"The run in {record['folder']} failed: {record['error']}")
        return record

    @contextmanager
    def _step(self, number: int, name: str) -> Iterator[None]:
        self.progress.note(f"[{number}/{_STEPS}] {name[0].upper()}{name[1:]}.")
        began = time.monotonic()
        yield
        self.found["step_seconds"][name] = round(time.monotonic() - began, 1)
