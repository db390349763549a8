"""Figures as text: tables for a terminal, LinkBench's lines, shares and times."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from rowhop.config.models import Route
from rowhop.results.run import Operation, Stats, Timings

TITLES = {"p999": "p99.9"}
_WIDTH = 100


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Lines of a table: the first column to the left, the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        yield "  ".join([first.ljust(widths[0]), *cells]).rstrip()


def counts(rows: Mapping[str, int]) -> Iterator[str]:
    return aligned([[f"  {name.replace('_', ' ')}", f"{n:,}"] for name, n in rows.items()])


def wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)


def bucket_lines(operations: Mapping[str, Timings]) -> Iterator[str]:
    """The service times as LinkBench prints them. Parsers rely on the double spaces."""
    for name, calls in operations.items():
        if calls.count:
            parts = [f"{name} count = {calls.count}"]
            for percentile, (low, high) in (calls.service_buckets_ms or {}).items():
                parts.append(f"{percentile} = [{plain(low)},{plain(high)}]ms")
            for figure in ("max", "mean"):
                parts.append(f"{figure} = {plain((calls.service_us[figure] or 0) / 1000)}ms")
            yield "  ".join(parts)


def time_cell(calls: Operation, times: Stats, figure: str) -> str:
    """In ms, with a star or a space behind it, so that a column's digits line up."""
    if (value := times[figure]) is None:
        return "no data " if figure == "mean" else "- "
    return f"{value / 1000:,.3f}{'*' if figure in calls.thin_percentiles else ' '}"


def share(on_time: float | None) -> str:
    """As a percentage, rounded down, so that a miss never reads as 95.00%."""
    return "no data" if on_time is None else f"{int(on_time * 10000 + 1e-9) / 100:.2f}%"


def plain(value: float, decimals: int = 3) -> str:
    """Without trailing zeros."""
    return f"{value:.{decimals}f}".rstrip("0").rstrip(".")


def short_notice(notice: str | None) -> str:
    """Its first sentence."""
    return "".join((notice or "").partition(".")[:2])


def describe_pooler(route: Route) -> Iterator[str]:
    """One line, or none for direct connections."""
    if route.mode != "none":
        which = f"a private pgbouncer {route.version}" if route.private else "a pooler or proxy"
        size = f", pool of {route.pool_size}" if route.pool_size else ""
        calls = "prepared" if route.prepared else "parsed at each call"
        yield f"Through {which} in {route.mode} mode{size}; statements are {calls}"
