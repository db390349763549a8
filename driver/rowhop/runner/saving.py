"""Where a run goes, and what is written once it has ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rowhop.config.models import RunOptions
from rowhop.report import run_report
from rowhop.results import folders
from rowhop.results import record as records
from rowhop.results.run import Run
from rowhop.results.stored import Facts
from rowhop_core.progress import Progress


@dataclass(frozen=True)
class Destination:
    run_id: str
    folder: Path

    @staticmethod
    def choose(workload: str, options: RunOptions, also: Iterable[str] = ()) -> "Destination":
        """`also` names what this run writes besides the files of every run."""
        run_id = records.new_run_id(workload)
        folder = options.out or Path("results", run_id)
        folders.check_run_folder(folder, options, also)
        return Destination(run_id, folder)


def save(run: Run | Facts, files: Mapping[str, str], progress: Progress) -> Run:
    """The run, and other files by their paths in its folder.

    If the disk fails, the run is returned as failed, so that its figures are still printed.
    """
    run = _typed(run)
    folder = Path(run.folder)
    try:
        records.save(folder, run.as_json())
    except OSError as error:
        cause = f"The run could not be saved in {folder}: {error.strerror}."
        return run.replace(status="failed", error=cause)
    try:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        (folder / name).unlink(missing_ok=True)
        progress.note(f"{folder / name} could not be written: {error.strerror}.")
    return run


def publish(run: Run | Facts, options: RunOptions, progress: Progress) -> None:
    """The index and the report can both be made again from the folder."""
    from rowhop.results import index  # Loads need no SQLAlchemy, which is slow to import.

    run = _typed(run)
    if not Path(run.folder, records.NAME).exists():
        return
    if warning := index.remember(run, options.index):
        progress.note(warning)
    try:
        if options.report:
            run_report.write(run, ["html"])
    except OSError as error:
        progress.note(f"The report could not be written: {error.strerror}. `rowhop report` can.")


def _typed(run: Run | Facts) -> Run:
    """Programs that were written for the first release pass `Measured.record`."""
    return run if isinstance(run, Run) else Run.model_validate(run)
