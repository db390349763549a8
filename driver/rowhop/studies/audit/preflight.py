"""Refuses before an audit's load what its later steps would refuse."""

from pathlib import Path

from rowhop.config.models import RunOptions
from rowhop.results import folders
from rowhop.studies.audit import bundle
from rowhop.suites.snb import ldbc_files
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.workload import plan
from rowhop_core.errors import InputError
from rowhop_loader.manifest import Manifest
from rowhop_loader.snb.datagen import DataSet


def check_folder(folder: Path, options: RunOptions, pace: SnbOptions) -> None:
    folders.check_folder(folder, ["report.html", "report.md", "charts", bundle.NAME])
    folders.check_run_folder(folder / "full-speed", options)
    folders.check_run_folder(folder / "run", options, ldbc_files.file_names(pace.ldbc_name))


def check_crash_test(implementation: Implementation) -> None:
    inserts = [name for name, one in implementation.statements.items() if not one.read_only]
    if not inserts:
        raise InputError("An audit's crash test needs inserts, and this implementation has none.")
    implementation.look_up_insert(inserts[0])


def check_inputs(path: Path, data: DataSet, options: RunOptions, pace: SnbOptions) -> None:
    """Plan the measured run from the files, as it will be planned once they are loaded."""
    needed = {
        "update streams, such as updateStream_0_0_forum.csv": data.updates,
        "substitution parameters, such as interactive_1_param.txt": data.parameters,
    }
    if lacking := [what for what, folder in needed.items() if folder is None]:
        raise InputError(
            f"{path} holds no {', and no '.join(lacking)}. An audit runs every operation, so "
            "give --data a folder or archive with the tables, the streams and the parameters."
        )
    persons = sum(1 for part in data.sources["person"].parts for _ in part.rows())
    if not persons:
        raise InputError(f"{path} holds no persons. Get a fresh copy.")
    source = {
        "synthetic": data.synthetic,
        "updates": str(data.updates),
        "parameters": str(data.parameters),
    }
    as_if_loaded = Manifest("plain", "", source, {"persons": persons}, {}, {}, {})
    implementation = choose(pace.implementation)
    plan.make(options, pace, as_if_loaded, implementation.statements, implementation.lacks)
