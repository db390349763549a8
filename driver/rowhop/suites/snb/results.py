"""What SNB adds to its runs and loads, and to their reports."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import ClassVar, Self

from rowhop.report import text
from rowhop.results import work
from rowhop.results.load import Load
from rowhop.results.run import Run
from rowhop.results.settings import Differences
from rowhop.results.stored import Amount, Count, Facts, Share, Stored
from rowhop.results.work import Work
from rowhop.suites.snb import notice as notices
from rowhop.suites.snb.operations import OPERATIONS, ROW_LIMITS

_COMPARED = {
    "operations",
    "selected",
    "frequencies",
    "update_interleave_ms",
    "short_read_dissipation",
}
_MOST_ROWS = ROW_LIMITS | {name: 1 for name, operation in OPERATIONS.items() if operation.one_row}
_FILE_HEAD_BYTES = 1 << 16


class Mix(Stored):
    """How the workload was set up."""

    scale_factor: Amount
    synthetic: bool
    frequencies_of_scale: str | None
    frequencies_from: str | None = None
    frequencies: dict[str, Count]
    update_interleave_ms: Count
    update_interleave_from: str
    rate: Amount | None = None
    tcr: Amount | None
    stream_simulated_ms: Count | None
    operations: Count | None
    short_read_dissipation: Share
    selected: list[str]
    updates: str | None
    parameters: str | None
    distinct_parameters: dict[str, Count] | None = None
    short_reads_per_complex_read: Amount | None = None

    @property
    def frequencies_origin(self) -> str:
        """Words that can follow "the frequencies"."""
        return self.frequencies_from or f"of SF{self.frequencies_of_scale}"


class FolderUsed(Stored):
    """An implementation's folder, as it was during a run."""

    path: str | None
    """None for a shipped one."""
    checksums: dict[str, str]
    extensions: list[str]
    lacks: dict[str, str]
    notes: list[str]


class SnbRun(Run):
    title: ClassVar[str] = "SNB"
    listed_settings: ClassVar[tuple[str, ...]] = ("files",)

    implementation: str = "tuned"
    implementation_folder: FolderUsed | None = None
    snb: Mix

    def describe(self) -> Iterator[str]:
        mix, folder = self.snb, self.implementation_folder
        if folder:
            yield f"Implementation {self.implementation}, " + (
                f"from {folder.path}" if folder.path else "as shipped"
            )
            yield from folder.notes
        yield (
            f"{'Synthetic ' if mix.synthetic else ''}SF{mix.scale_factor:g} with the frequencies "
            f"{mix.frequencies_origin}; update interleave {mix.update_interleave_ms} ms, from "
            f"{mix.update_interleave_from}"
        )
        if mix.short_reads_per_complex_read:
            yield f"{mix.short_reads_per_complex_read:.2f} short reads for each complex read"

    def workload_settings(self) -> Facts:
        folder = self.implementation_folder
        files: Facts = dict(folder.checksums) if folder else {}
        return self.snb.model_dump(include=_COMPARED) | {"files": files}

    def input_differences(self, other: Self) -> Differences:
        differing: Differences = {}
        for key in ("parameters", "updates"):
            first, second = getattr(self.snb, key), getattr(other.snb, key)
            # The loads' own files go with their data, which is compared by its checksums.
            named = (first, second) != (self.data.source.get(key), other.data.source.get(key))
            if named and first and second and not _same_files(Path(first), Path(second)):
                differing[f"inputs.{key}"] = (first, second)
        rates = [run.snb.rate or run.offered_ops_s for run in (self, other)]
        # The compression that one --rate takes depends a little on the seed.
        same_rate = rates[0] and rates[1] and math.isclose(rates[0], rates[1], rel_tol=0.01)
        if self.snb.tcr != other.snb.tcr and not same_rate:
            differing["snb.tcr"] = (self.snb.tcr, other.snb.tcr)
        return differing

    @classmethod
    def compare_work(cls, sides: tuple[Sequence[Self], Sequence[Self]], name: str) -> Work | None:
        if name not in _MOST_ROWS:
            return None
        return work.judged(sides, name, partial(work.limited_differ, _MOST_ROWS[name]))

    @classmethod
    def comparison_warnings(cls, runs: Sequence[Self]) -> Iterator[str]:
        keys = {key for a, b in combinations(runs, 2) for key in a.input_differences(b)}
        if keys - {"snb.tcr"}:
            yield "The parameters or the update streams differ, so these runs did other work."


class SnbLoad(Load):
    implementation: str
    schema_name: str
    scale_factor: Amount
    source: Facts
    synthetic: bool
    notice: str

    def describe(self) -> Iterator[str]:
        source = self.source
        ranges = f", ranges by {source['ranges_by']}" if source["ranges_by"] else ""
        yield (
            f"Loaded {sum(self.rows.values()):,} rows in {self.seconds:.1f} s: "
            f"SF{self.scale_factor:g}, {source['serializer']}, {source['date_formatter']}; "
            f"{self.layout}{ranges}."
        )
        yield from text.counts(self.rows)
        yield f"Implementation: {self.implementation}, in schema {self.schema_name}"
        yield f"Update streams: {source['updates'] or 'none found; a run will need --updates'}"
        yield f"Parameters: {source['parameters'] or 'none found; a run will need --parameters'}"
        yield notices.short(synthetic=self.synthetic)


def _same_files(first: Path, second: Path) -> bool:
    """Where a folder is gone, only its path can tell."""
    try:
        return first == second or _contents(first) == _contents(second)
    except (OSError, ValueError):
        return False


def _contents(folder: Path) -> dict[str, tuple[int, bytes]]:
    """Each file's size and a checksum of its start, since update streams run to gigabytes."""
    contents = {}
    for path in filter(Path.is_file, folder.iterdir()):
        with path.open("rb") as file:
            checksum = hashlib.sha256(file.read(_FILE_HEAD_BYTES)).digest()
        contents[path.name] = (path.stat().st_size, checksum)
    return contents
