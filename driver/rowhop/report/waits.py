"""The part of a run's report that says what limited it, and where its time went."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rowhop.report import charts, text
from rowhop.report.document import Block, Figure, Figures, Lines, Table, Text
from rowhop.results.bottleneck import FEWEST_LOOKS, main_waits
from rowhop.results.evidence import HostCpu
from rowhop.results.run import Operation, Run

_FEWEST_SAMPLES = 10
_IN_A_TERMINAL = 5


def opening(run: Run) -> Text | None:
    """The sentence that names the limit. An older run has none, and a failure matters more."""
    if run.bottleneck and run.status == "complete":
        return Text(text.wrapped(run.bottleneck.text))
    return None


def with_opening(run: Run, verdict: Sequence[Block]) -> list[Block]:
    """For a terminal, whose first line stays the one that programs look for."""
    return [verdict[0], *filter(None, [opening(run)]), *verdict[1:]]


def in_brief(run: Run) -> Iterator[Block]:
    """For a terminal, whose tables would push the words to the right."""
    if rows := _rows(run, waits_each=2)[:_IN_A_TERMINAL]:
        figures = text.aligned([row[:2] for row in rows])
        lines = (f"{start}  {row[2]}" for start, row in zip(figures, rows, strict=True))
        yield Lines(["", "Largest shares of the total service time, and main waits", *lines, ""])
    yield Lines([text.wrapped(sentence) for sentence in run.not_seen])


def blocks(run: Run, folder: Path | None = None, images: Sequence[str] = ()) -> Iterator[Block]:
    if not run.bottleneck:
        return
    if not opening(run):
        yield Text(run.bottleneck.text)
    caption = "Shares of the total service time, and main waits"
    yield Table(["", "share", "main waits"], _rows(run, waits_each=3), False, caption)
    if (seen := run.sampling) and seen.samples:
        few = " That is too few to go by." if seen.looks < FEWEST_LOOKS else ""
        yield Text(
            f"{seen.looks:,} looks at pg_stat_activity gave {seen.samples:,} samples of the run's "
            f"active sessions: {main_waits(run.waits or {}, 6)}.{few} CPU means no wait event: "
            "the session was running, or was waiting for a core."
        )
        yield charts.pictures([_over_time(run)], folder, images)
    if run.host_cpu:
        yield Text("Who used the processor of the machine that ran the command:")
        yield Figures(list(_host(run.host_cpu)))
    yield from map(Text, run.not_seen)


def _rows(run: Run, waits_each: int) -> list[list[str]]:
    """For each operation that ran, the largest share first. An older run has none."""
    ranked = sorted(run.operations.items(), key=lambda item: -(item[1].time_share or 0))
    return [
        [name, f"{calls.time_share:.1%}", _waits(calls, waits_each)]
        for name, calls in ranked
        if calls.time_share is not None and (calls.count or calls.wait_samples)
    ]


def _waits(calls: Operation, most: int) -> str:
    if (calls.wait_samples or 0) < _FEWEST_SAMPLES:
        return "too few samples"
    return f"{main_waits(calls.waits or {}, most)} ({calls.wait_samples:,} samples)"


def _over_time(run: Run) -> charts.Lines:
    assert run.sampling
    step_s, series = run.sampling.step_s, []
    for wait, sessions in run.sampling.over_time.items():
        starts = [step * step_s for step in range(len(sessions))]
        middles = [(start + min(start + step_s, run.duration_s)) / 2 for start in starts]
        series.append(charts.Series(wait, sessions, middles))
    # A chart of one line has no legend.
    title = "Waits over time" + (f": only {series[0].name}" if len(series) == 1 else "")
    return charts.Lines(
        f"{run.workload}-waits",
        title,
        "seconds from the start of the measurement",
        "active sessions, on average",
        series,
        bands=[(e.kind, max(0, e.start_s), e.end_s) for e in run.events if e.end_s > 0],
    )


def _host(host: HostCpu) -> Iterator[Figure]:
    shares = {
        f"Busy, of {host.cores:g} core{'' if host.cores == 1 else 's'}": host.busy_share,
        "The server": host.server_share,
        "The driver": host.driver_share,
        "Other programs": host.other_share,
        "Other virtual machines": host.steal_share,
    }
    for name, share in shares.items():
        yield Figure(name, "not known" if share is None else f"{share:.0%}")
    if host.limit_cores:
        yield Figure("The container's limit, cores", f"{host.limit_cores:g}")
