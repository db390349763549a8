"""A run's record as plain text: the verdict, exact percentiles and LinkBench-style lines."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rowhop.results.latency import PERCENTILES, SAMPLES_BEYOND
from rowhop.results.record import NAME, Record, is_on_time
from rowhop.results.run import ON_TIME_RULE

_COLUMNS = ("mean", *PERCENTILES, "max")
TITLES = {"p999": "p99.9"}
WORKLOADS = {"snb": "SNB", "linkbench": "LinkBench", "traverse": "Traversal", "ssca": "SSCA"}
MEASURES = {
    "service_us": "Service time in ms, from the send to the decoded reply",
    "response_us": "Response time in ms, from when the operation was due",
}
BUCKETS = "Service time in LinkBench's buckets, whose percentiles can be one call below the exact"
_WIDTH = 100


def render(record: Record) -> str:
    sections = [
        _verdict(record),
        *(_table(record, measure, title) for measure, title in MEASURES.items()),
        _footnote(record),
        _bucket_lines(record),
        (_wrapped(f"Warning: {warning}") for warning in record["warnings"]),
        iter([_wrapped(record["notice"])] if "notice" in record else []),
        iter([f"Saved in {record['folder']}"] if Path(record["folder"], NAME).exists() else []),
    ]
    return "\n\n".join(filter(None, map("\n".join, sections)))


def bucket_line(name: str, own: Record) -> str:
    """One operation's service time as LinkBench prints it. Parsers rely on the double spaces."""
    stats = own["service_us"]
    parts = [f"{name} count = {own['count']}"]
    for percentile, (low, high) in own["service_buckets_ms"].items():
        parts.append(f"{percentile} = [{plain(low)},{plain(high)}]ms")
    parts += [f"{figure} = {plain(stats[figure] / 1000)}ms" for figure in ("max", "mean")]
    return "  ".join(parts)


def _bucket_lines(record: Record) -> Iterator[str]:
    if record["succeeded"]:
        yield BUCKETS
    yield from (
        bucket_line(name, own) for name, own in record["operations"].items() if own["count"]
    )


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Lines of a table: the first column to the left, the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        yield "  ".join([first.ljust(widths[0]), *cells]).rstrip()


def counts(rows: Mapping[str, int]) -> Iterator[str]:
    return aligned([[f"  {name.replace('_', ' ')}", f"{n:,}"] for name, n in rows.items()])


def _verdict(record: Record) -> Iterator[str]:
    yield (
        f"{WORKLOADS[record['workload']]} run {record['status']}: "
        f"{record['throughput_ops_s']:,.1f} ops/s over {record['duration_s']:.1f} s "
        f"({record['clients']} clients, {record['isolation']}, {record['data']['layout']})"
    )
    yield f"PostgreSQL {record['server']['version']}"
    if record["error"]:
        yield _wrapped(record["error"])
    yield (
        f"Attempted {record['attempted']:,}, succeeded {record['succeeded']:,}, "
        f"failed {record['failed']:,}, retries {record['retries']:,}; "
        f"driver CPU {record['driver_cpu_s']:.1f} s"
    )
    yield from details(record)


def details(record: Record) -> Iterator[str]:
    """How the run was made, as far as its figures cannot be read without."""
    if (in_flight := record.get("mean_in_flight")) is not None:
        yield f"Calls in flight: {in_flight:,.2f} on average, of {record['clients']:,} at most"
    yield from describe_pooler(record["pooler"])
    for host in record["hosts"]:
        yield (
            f"Clients on {host['address']}, whose clock is off by {host['clock_offset_ms']:+.1f} "
            f"± {host['uncertainty_ms']:.1f} ms"
        )
    yield from _describe_standbys(record)
    if record["on_time_share"] is not None:
        rule = f"which {'meets' if is_on_time(record) else 'MISSES'} the {ON_TIME_RULE:.0%} rule"
        if record["fell_behind"] and record["on_time_share"] >= ON_TIME_RULE:
            rule = "but the run FELL BEHIND its rate, and so MISSES the rule"
        yield (
            f"Offered {record['offered_ops_s']:,.1f} ops/s. Started within 1 s of the schedule: "
            f"{share(record)}, {rule}"
        )
        yield "  " + ", ".join(_class_share(*item) for item in record["classes"].items())
    if snb := record.get("snb"):
        ratio = snb["short_reads_per_complex_read"]
        yield (
            f"{'Synthetic ' * snb['synthetic']}SF{snb['scale_factor']:g} with the frequencies "
            f"{snb.get('frequencies_from') or 'of SF' + snb['frequencies_of_scale']}; "
            f"update interleave {snb['update_interleave_ms']} ms, from "
            f"{snb['update_interleave_from']}"
        )
        if ratio:
            yield f"{ratio:.2f} short reads for each complex read"
    if linkbench := record.get("linkbench"):
        yield describe_graph(linkbench)
        yield f"{linkbench['requests_before']:,} requests had run on this graph before"
    if reads := record.get("traverse") or record.get("ssca"):
        yield reads["description"]
        yield from _describe_cache(reads["cache"], record["cache"]) if reads["cache"] else ()


def _describe_standbys(record: Record) -> Iterator[str]:
    for standby in record["standbys"]:
        lag = "its lag was not sampled"
        if (size := standby["lag_bytes"]) and (time := standby["lag_s"]):
            lag = (
                f"its lag was {time['mean']:.2f} s on average, and at most {time['max']:.2f} s "
                f"and {size['max']:,.0f} bytes"
            )
        lag += f", but {missed:,} samples failed" if (missed := standby["missed_samples"]) else ""
        yield f"Reads at {record['read_isolation']} on {standby['host']}:{standby['port']}; {lag}"
    if record["standbys"] and record["lag_misses"] is None:
        yield "None of these reads must find a row, so a miss because of lag cannot be told"
    elif record["standbys"]:
        yield f"{record['lag_misses']:,} reads missed because of lag, and went to the primary"


def _describe_cache(settings: Record, counts: Record) -> Iterator[str]:
    yield f"Cache with {', '.join(settings['techniques']) or 'no technique'}"
    if counts["lookups"]:
        shares = (f"{share:.1%} by the {who}" for who, share in counts["served_by"].items())
        yield f"Hit rate {counts['hit_rate']:.1%}; lookups were served {', '.join(shares)}"
    whole = {name: count for name, count in counts.items() if isinstance(count, int)}
    yield _wrapped(
        ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in whole.items()).capitalize()
    )


def short_notice(record: Record) -> str:
    """The first sentence of the run's notice, if it has one."""
    return "".join(record.get("notice", "").partition(".")[:2])


def describe_graph(source: Record) -> str:
    capped = f", degrees capped at {source['max_degree']:,}" if source["max_degree"] else ""
    return f"Profile {source['profile']}: {source['nodes']:,} nodes{capped}"


def describe_pooler(route: Record) -> Iterator[str]:
    """One line, or none for direct connections."""
    if route["mode"] != "none":
        which = f"a private pgbouncer {route['version']}" if route["private"] else "a pooler"
        size = f", pool of {route['pool_size']}" if route["pool_size"] else ""
        calls = "prepared" if route["prepared"] else "parsed at each call"
        yield f"Through {which} in {route['mode']} mode{size}; statements are {calls}"


def _class_share(name: str, counts: Record) -> str:
    on_time = counts["on_time_share"]
    missed = " (MISSES)" if on_time is not None and on_time < ON_TIME_RULE else ""
    return f"{name.replace('_', ' ')} {share(counts)}{missed}"


def share(counts: Record) -> str:
    """The on-time share, as a percentage."""
    on_time = counts["on_time_share"]
    # Rounded down, so that a miss never reads as 95.00%.
    return "no data" if on_time is None else f"{int(on_time * 10000 + 1e-9) / 100:.2f}%"


def _table(record: Record, measure: str, title: str) -> Iterator[str]:
    operations = record["operations"]
    if any(own[measure] is None for own in operations.values()):
        return
    rows = [["", "count", "failed", "retries", *(f"{TITLES.get(c, c)} " for c in _COLUMNS)]]
    for name, own in operations.items():
        counts = [f"{own[count]:,}" for count in ("count", "failed", "retries")]
        rows.append([name, *counts, *(cell(own, measure, column) for column in _COLUMNS)])
    yield title
    yield from aligned(rows)


def cell(own: Record, measure: str, column: str) -> str:
    value = own[measure][column]
    if value is None:
        return "no data " if column == _COLUMNS[0] else "- "
    return f"{value / 1000:,.3f}{'*' if column in own['thin_percentiles'] else ' '}"


def _footnote(record: Record) -> Iterator[str]:
    if any(own["count"] and own["thin_percentiles"] for own in record["operations"].values()):
        yield f"* Too few samples: fewer than {SAMPLES_BEYOND} lie above this percentile."


def plain(value: float, decimals: int = 3) -> str:
    """Without trailing zeros."""
    return f"{value:.{decimals}f}".rstrip("0").rstrip(".")


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
