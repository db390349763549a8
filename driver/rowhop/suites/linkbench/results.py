"""What LinkBench adds to its runs and loads, and to their reports."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import ClassVar, Self, TypeVar

from rowhop.report import text
from rowhop.results import work
from rowhop.results.load import Load
from rowhop.results.run import Run, Timings
from rowhop.results.settings import compared_options
from rowhop.results.stored import Amount, Count, Facts, Stored
from rowhop.results.work import Returned, Work
from rowhop.suites.linkbench.options import Calls, LinkbenchOptions
from rowhop.suites.linkbench.workload.statements import LIST_LIMIT

R = TypeVar("R", bound="LinkbenchRun")

# Over that many list reads, a graph of this profile gives more rows for each than that, even if
# no read meets a hub. So fewer show a list that was cut short, however long the other side's are.
_LIST_FLOORS = {"paper": [(500, 0.55), (4000, 1.0)], "current": [(400, 1.0)]}
_CALLS_SURE_OF_A_ROW = 30
_WAYS = {"direct": "plain statements, straight to the tables", "routines": "calls of the routines"}


class Graph(Stored):
    """The graph that was loaded."""

    profile: str
    nodes: Count
    max_degree: Count | None
    seed: int
    partitions: Count | None

    def in_words(self) -> str:
        capped = f", degrees capped at {self.max_degree:,}" if self.max_degree else ""
        return f"Profile {self.profile}: {self.nodes:,} nodes{capped}"


class Requests(Graph):
    options: Facts
    requests: Facts
    runs_before: Count
    requests_before: Count
    warmup_requests: Count = 0
    """The first release counted these among `requests_before`."""
    found_share: dict[str, Amount]
    history_queries: Count
    calls: Calls = "routines"


class LinkbenchRun(Run):
    title: ClassVar[str] = "LinkBench"
    listed_settings: ClassVar[tuple[str, ...]] = ("requests.mix",)

    profile: str
    linkbench: Requests

    def describe(self) -> Iterator[str]:
        yield self.linkbench.in_words()
        yield f"{self.linkbench.requests_before:,} requests had run on this graph before"
        yield f"The requests were {_WAYS[self.linkbench.calls]}"

    def workload_settings(self) -> Facts:
        options = compared_options(self.linkbench.options, LinkbenchOptions)
        own = {"calls": self.linkbench.calls, "requests": self.linkbench.requests}
        return {"profile": self.profile, **own, "options": options}

    @classmethod
    def compare_work(cls, sides: tuple[Sequence[Self], Sequence[Self]], name: str) -> Work | None:
        if name == "GET_LINKS_LIST":
            return work.judged(sides, name, _lists_differ)
        if name == "COUNT_LINK":
            return work.judged(sides, name, partial(work.limited_differ, 1))
        if name == "MULTIGET_LINK":
            return work.judged(sides, name, _multigets_differ)
        differ = _link_shares_differ if name.endswith("_LINK") else _shares_differ
        return work.judged(sides, name, differ, "found share", _found_shares)

    @classmethod
    def comparison_warnings(cls, runs: Sequence[Self]) -> Iterator[str]:
        if len(profiles := {run.profile for run in runs}) > 1:
            yield f"The profiles differ ({', '.join(sorted(profiles))}), and do not compare."
        if len({run.linkbench.calls for run in runs}) > 1:
            yield (
                "Some of these runs sent direct statements and others called the routines, which "
                "is slower. To compare anything else, give them all --calls routines."
            )
        if len({run.linkbench.runs_before for run in runs}) > 1:
            yield "Some of these runs met a graph that others had changed. Use --reset for each."


class LinkbenchLoad(Graph, Load):
    links_per_s: Amount
    operations: dict[str, Timings]
    """The times of the load's batches."""

    def describe(self) -> Iterator[str]:
        yield f"{self.in_words()}; {self.layout}"
        yield from text.bucket_lines(self.operations)
        counts = ", ".join(f"{count:,} {name}" for name, count in self.rows.items())
        yield (
            f"Loaded {counts} in {self.seconds:.1f} s: {self.links_per_s:,.0f} links/s, all steps "
            "included."
        )


def _found_shares(run: LinkbenchRun) -> dict[str, float]:
    return run.linkbench.found_share


def _multigets_differ(less: Returned[R], more: Returned[R]) -> bool:
    ratio = 4.0 if _graphs_aged_apart(less, more) else 2.0
    return not _owed_to_added_links(less, more) and work.unlimited_differ(less, more, ratio)


def _link_shares_differ(less: Returned[R], more: Returned[R]) -> bool:
    return not _owed_to_added_links(less, more) and _shares_differ(less, more)


def _owed_to_added_links(less: Returned[R], more: Returned[R]) -> bool:
    """Requests add links, so an older graph can have any number more of those asked for."""
    return bool(less.mean) and _age(more) > 1.5 * _age(less)


def _shares_differ(less: Returned[R], more: Returned[R]) -> bool:
    """Requests delete nodes and add links, so what they find drifts as a graph is used."""
    gap, ratio = (0.25, 4.0) if _graphs_aged_apart(less, more) else (0.15, 1.5)
    # Requests return to the same hot nodes, so two of them say about as much as one fair draw.
    less, more = (replace(side, calls=math.ceil(side.calls / 2)) for side in (less, more))
    return more.mean - less.mean >= gap and work.limited_differ(1, less, more, ratio)


def _lists_differ(less: Returned[R], more: Returned[R]) -> bool:
    """Most lists have one link or none, and a few have 10,000: the mean swings severalfold."""
    if not less.mean and min(less.calls, more.calls) >= _CALLS_SURE_OF_A_ROW and more.mean >= 0.2:
        return True
    grew = _age(more) > 1.5 * _age(less)
    floors = _LIST_FLOORS.get(less.runs[0].profile, [])
    if more.mean > max(1, less.mean * (4 if grew else 1.5)) and any(
        less.calls >= calls and less.mean <= floor for calls, floor in floors
    ):
        return True
    # History queries come in chains once a client has met a hub, so they are no fair sample.
    history = sum(run.linkbench.history_queries for run in more.runs)
    more = replace(more, mean=max(0, more.mean - history * LIST_LIMIT / more.calls))
    longest = max(run.linkbench.max_degree or LIST_LIMIT for run in more.runs)
    if grew and less.mean > 1:  # Requests can make a quick graph's hot lists any length.
        return False
    return work.limited_differ(min(longest, LIST_LIMIT), less, more, ratio=4.0)


def _age(side: Returned[R]) -> float:
    """The requests that the graph had served by the middle of a run, on average."""
    return fmean(
        run.linkbench.requests_before + run.linkbench.warmup_requests + run.succeeded / 2
        for run in side.runs
    )


def _graphs_aged_apart(first: Returned[R], second: Returned[R]) -> bool:
    younger, older = sorted([_age(first), _age(second)])
    return older > 1.5 * younger
