"""Finds a benchmark by its name: a shipped one, or one that another package has installed.

Nothing is imported until it is asked for, since `rowhop --help` lists them all.
"""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, cast

from rowhop_core.errors import InputError

if TYPE_CHECKING:
    from rowhop.runner.benchmark import Benchmark

AnyBenchmark: TypeAlias = "Benchmark[Any, Any]"

ENTRY_POINT_GROUP = "rowhop.benchmarks"
_SHIPPED = {
    "snb": ("snb.benchmark:Snb", "The workload derived from LDBC SNB Interactive v1."),
    "linkbench": ("linkbench.benchmark:Linkbench", "LinkBench's load and request phases."),
    "traverse": ("graph.benchmark:Traverse", "Multi-hop traversals of the loaded SNB data."),
    "ssca": ("graph.benchmark:Ssca", "SSCA-style kernels on an R-MAT graph, or on your own."),
    "script": ("script.benchmark:ScriptBenchmark", "Your pgbench scripts, on your own tables."),
}


@cache
def _entries() -> dict[str, EntryPoint]:
    entries = {
        name: EntryPoint(name, f"{__package__}.{place}", ENTRY_POINT_GROUP)
        for name, (place, _) in _SHIPPED.items()
    }
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        entries.setdefault(entry.name, entry)
    return entries


def names() -> list[str]:
    return list(_entries())


def summary(name: str) -> str:
    """One sentence about it. That of an installed benchmark is its package's description."""
    if name in _SHIPPED:
        return _SHIPPED[name][1]
    package = _entries()[name].dist
    return str(
        (package and package.metadata.json.get("summary")) or "A benchmark from another package."
    )


@cache
def find(name: str) -> AnyBenchmark:
    """An installed benchmark that is broken raises InputError once it is used, and no sooner."""
    from rowhop.suites import vetting

    if name not in _entries():
        raise InputError(f"There is no workload {name!r}. Use one of {', '.join(names())}.")
    entry = _entries()[name]
    try:
        benchmark: AnyBenchmark = entry.load()()
        vetting.check(benchmark, name)
    except Exception as error:
        if name in _SHIPPED:
            raise
        message = (
            f"The installed benchmark {name} ({entry.value}) cannot be used: "
            f"{type(error).__name__}: {error}. Mend its package, or uninstall it."
        )
        return cast(AnyBenchmark, _Broken(message))
    return benchmark


class _Broken:
    """Stands in for a benchmark that cannot be used, so that its stored runs still open."""

    def __init__(self, message: str) -> None:
        from rowhop.results.run import Run

        self._message, self.disclaimer, self.run_type = message, "", Run

    def __getattr__(self, _: str) -> NoReturn:
        raise InputError(self._message)
