"""Makes a matrix's runs, a repeat of every variant at a time, and carries on where it stopped."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from rowhop.results import folders
from rowhop.results import record as records
from rowhop.results.record import Record
from rowhop.studies.matrix.plan import DATA_SETS, Matrix, Variant
from rowhop.studies.matrix.servers import Servers
from rowhop_core.errors import InputError, RowhopError
from rowhop_core.home import alone, home
from rowhop_core.progress import Progress
from rowhop_loader.snb.load import sample
from rowhop_loader.snb.synthetic import generate

FORMAT_VERSION = 1

Command: TypeAlias = Callable[[Sequence[str]], object]
"""Runs with some more arguments."""
Commands: TypeAlias = Callable[[Sequence[str], Mapping[str, Any], str], Command]
"""From a command's words, its options, and where those were written. Refuses bad options."""


@dataclass(frozen=True)
class MatrixRequest:
    matrix: Matrix
    dsn: str | None
    out: Path | None
    replace: bool


@dataclass(frozen=True)
class Done:
    folder: Path
    runs: list[tuple[Variant, int, Record]]
    """Each with its repeat's number."""
    made: int
    interrupted: bool = False
    refusal: RowhopError | None = None
    """Why the next run could not be made."""


def execute(request: MatrixRequest, commands: Commands, progress: Progress) -> Done:
    matrix = request.matrix
    with ExitStack() as stack:
        servers = stack.enter_context(closing(Servers(request.dsn, progress)))
        steps = {v.name: _Steps(matrix, v, commands) for v in matrix.variants}
        digest = matrix.digest(*(servers.identity(v, str(matrix.path)) for v in matrix.variants))
        folder = request.out or Path("results", f"matrix-{matrix.path.stem}-{digest}")
        order = [(v, n) for n in range(1, matrix.repeats + 1) for v in matrix.variants]
        places = [folder / "runs" / variant.folder / str(repeat) for variant, repeat in order]
        programs = _check_folder(folder, digest, servers.named_programs(matrix.variants))
        if not all(map(_finished, places)):
            stack.enter_context(alone(home() / "matrix", "matrix"))
            for variant in matrix.variants:
                servers.check(variant, str(matrix.path))
        stack.enter_context(alone(folder, "matrix"))
        unfinished = folder / "matrix.json.new"
        identity = {"format_version": FORMAT_VERSION, "digest": digest, "pg_bin": programs}
        unfinished.write_text(json.dumps(identity))
        unfinished.replace(folder / "matrix.json")

        loaded: dict[tuple[str | None, str], Mapping[str, Any]] = {}

        def make(variant: Variant, place: Path) -> None:
            server, own = servers.prepare(variant), steps[variant.name]
            slot = (servers.dsn_of(variant), DATA_SETS[variant.workload])
            fresh = bool(variant.load) and loaded.get(slot) != variant.load
            if fresh:
                may_replace = server.own or request.replace or slot in loaded
                own.load(server.dsn, progress, replace=may_replace)
                loaded[slot] = variant.load
            # The other workloads write nothing, or undo it by themselves.
            reset = ["--reset"] if variant.workload == "linkbench" and not fresh else []
            where = [f"--dsn={server.with_settings}", f"--out={place}"]
            own.run([*where, f"--label={variant.name}", *reset])

        runs, made = list[tuple[Variant, int, Record]](), 0
        for number, ((variant, repeat), place) in enumerate(zip(order, places, strict=True), 1):
            if not _finished(place):
                progress.note(f"[{number}/{len(order)}] {variant.name}, repeat {repeat}")
                shutil.rmtree(place, ignore_errors=True)
                try:
                    make(variant, place)
                except KeyboardInterrupt:
                    return Done(folder, runs, made, interrupted=True)
                except RowhopError as error:
                    return Done(folder, runs, made, refusal=error)
                if not _finished(place):
                    return Done(folder, runs, made, interrupted=True)
                made += 1
            runs.append((variant, repeat, records.load(place)))
    return Done(folder, runs, made)


class _Steps:
    def __init__(self, matrix: Matrix, variant: Variant, commands: Commands) -> None:
        origin, options = f"{matrix.path}, variant {variant.name!r}", dict(variant.load)
        data_set = DATA_SETS[variant.workload]
        self._path, self._scale = None, None
        if options and data_set == "snb":
            path, scale = options.pop("path", None), options.pop("generate", None)
            if isinstance(path, str):
                self._path = matrix.path.parent / path
                if not self._path.exists():
                    raise InputError(f"{origin}: there is no {self._path}. Correct load.path.")
            elif type(scale) in (int, float) and generate.SMALLEST <= scale <= generate.LARGEST:
                self._scale = scale
            else:
                raise InputError(
                    f'{origin}: the load needs path = "…", or generate = a scale factor.'
                )
        self._load = commands([data_set, "load"], options, f"{origin}, [load]")
        self.run = commands([variant.workload, "run"], variant.run, f"{origin}, [run]")

    def load(self, dsn: str, progress: Progress, *, replace: bool) -> None:
        path = sample(self._scale, home() / "data", progress) if self._scale else self._path
        self._load([f"--dsn={dsn}", *["--replace"] * replace, *(["--", str(path)] if path else [])])


def _finished(place: Path) -> bool:
    return (place / records.NAME).exists() and records.load(place)["status"] != "interrupted"


def _check_folder(folder: Path, digest: str, programs: str | None) -> str | None:
    """Returns the build that the folder's runs are to have, if ROWHOP_PG_BIN ever named one."""
    if (folder / "matrix.json").exists():
        found = records.read_json(folder / "matrix.json")
        if (found.get("format_version"), found.get("digest")) != (FORMAT_VERSION, digest):
            raise InputError(
                f"{folder} holds the runs of another matrix, or of this one before it was "
                "changed. Name another folder with --out."
            )
        earlier = found.get("pg_bin")
        if programs and earlier and programs != earlier:
            raise InputError(
                f"{folder} holds runs on the PostgreSQL in {earlier}, but ROWHOP_PG_BIN names "
                f"{programs}. Name another folder with --out."
            )
        programs = programs or earlier
        folders.check_folder(folder)
    elif (folder / "runs").exists() or (folder / "summary.csv").exists():
        raise InputError(f"{folder} holds files that no matrix made. Name another with --out.")
    else:
        folders.check_folder(folder, ["report.html", "charts"])
    return programs
