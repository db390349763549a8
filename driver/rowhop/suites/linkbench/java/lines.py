"""Java LinkBench's log lines and CSV rows, to the letter, for the parsers that its users have."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from rowhop.report.text import bucket_line, plain
from rowhop.results.latency import BUCKET_PERCENTILES
from rowhop.results.record import Record
from rowhop.suites.linkbench.java.reservoir import FIGURES, Reservoir

STREAM_HEADER = (
    "threadID,timestamp,op,totalops,totalerrors,ops,sampleDuration_us,sampleOps,mean_us,min_us,"
    "p25_us,p50_us,p75_us,p90_us,p95_us,p99_us,max_us"
)
_PERCENTILES = [f"p{percent}" for percent in BUCKET_PERCENTILES]


def log_line(level: str, when: datetime, thread: str, message: str, *, of_2016: bool) -> str:
    millis = f"{when.microsecond // 1000:03}"
    fraction = f",{millis}" if of_2016 else f".{millis.rstrip('0') or '0'}"
    return f"{level} {when:%Y-%m-%d %H:%M:%S}{fraction} [{thread}]: {message}"


def final_lines(operations: Record, threads: int | None, *, hdr: bool) -> Iterator[str]:
    """One for each operation that ran. The generation of 2016 gives no `threads`."""
    suffix = "" if threads is None else f" threads = {threads}"
    for name, own in _that_ran(operations):
        if hdr:
            exact = own["service_us"] | own["service_quartiles_us"]
            figures = "  ".join(f"{key} = {exact[key]}us" for key in [*_PERCENTILES, "max"])
            yield f"{name} count = {own['count']}  {figures} mean = {exact['mean']:.3f}us{suffix}"
        else:
            yield bucket_line(name, own) + suffix


def csv_stats(operations: Record, threads: int | None, *, hdr: bool) -> Iterator[str]:
    if hdr:
        columns = [f"{key} (us)" for key in [*_PERCENTILES, "max", "mean"]]
    else:
        columns = [*(f"{p}_{end}" for p in _PERCENTILES for end in ("low", "high")), "max", "mean"]
    yield ",".join(["op", "count", *columns, *([] if threads is None else ["threads"])])
    for name, own in _that_ran(operations):
        exact = own["service_us"] | own["service_quartiles_us"]
        if hdr:
            values = [exact[key] for key in [*_PERCENTILES, "max", "mean"]]
        else:
            values = [edge for bucket in own["service_buckets_ms"].values() for edge in bucket]
            values += [exact["max"] / 1000, exact["mean"] / 1000]
        cells = [plain(value, 2) for value in values] + ([] if threads is None else [str(threads)])
        yield ",".join([name, str(own["count"]), *cells])


def thread_line(thread: int, name: str, own: Reservoir, duration_ms: int) -> str:
    total = f"{'totalOps' if own.samples else 'totalops'} = {own.total}"
    figures = (
        f" {key} = {plain(value, 2)}" for key, value in zip(FIGURES, own.figures(), strict=False)
    )
    return (
        f"ThreadID = {thread} {name} {total} totalErrors = {own.errors} ops = {own.count} "
        f"sampleDuration = {duration_ms}ms samples = {own.samples}{''.join(figures)}"
    )


def stream_row(thread: int, name: str, own: Reservoir, duration_ms: int, now_s: int) -> str:
    counts = [own.total, own.errors, own.count, duration_ms, own.samples]
    figures = [str(figure) for figure in own.figures()] or [""] * len(FIGURES)
    return ",".join([str(thread), str(now_s), name, *map(str, counts), *figures])


def load_summary(rows: Mapping[str, int], expected: int, seconds: float, *, original: bool) -> str:
    nodes, links, counts = rows["nodes"], rows["links"], rows["counts"]
    if original:
        return (
            f"LOAD PHASE COMPLETED.  Loaded {nodes} nodes (Expected {expected}). Loaded {links} "
            f"links ({links / expected:.2f} links per node).  Took {seconds:.1f} seconds.  "
            f"Links/second = {int(links / seconds)}"
        )
    return (
        f"LOAD PHASE COMPLETED. Loaded {nodes} nodes (Expected {expected}), {links} links "
        f"({links / expected:.2f} /node), {counts} counts ({counts / expected:.2f} /node). "
        f"{seconds:.1f} seconds, {int(links / seconds)} Links/s, "
        f"{int((links + counts) / seconds)} (link+count)/s, "
        f"{int((links + counts + nodes) / seconds)} (link+count+node)/s"
    )


def load_progress(ids: int, all_ids: int, links: int, counts: int, seconds: float) -> str:
    return (
        f"{ids}/{all_ids} id1s ({100 * ids / all_ids:.1f}%) at {ids / seconds:.1f} /sec. "
        f"{links} links at {links / seconds:.1f} /sec. {counts} counts at {counts / seconds:.1f} "
        f"/sec. link+count at {(links + counts) / seconds:.1f} /sec. "
    )


def request_summary(record: Record) -> str:
    seconds = record["duration_s"] + record["overrun_s"]
    return (
        f"REQUEST PHASE COMPLETED. {record['succeeded']} requests done in "
        f"{int(seconds)} seconds. Requests/second = {int(record['throughput_ops_s'])}"
    )


def request_progress(done: int, total: int, seconds: float, limit_s: float) -> str:
    return (
        f"{done}/{total} requests finished: {100 * done / total:.1f}% complete at "
        f"{done / seconds:.1f} ops/sec {seconds:.1f}/{plain(limit_s)} secs elapsed: "
        f"{100 * seconds / limit_s:.1f}% of time limit used"
    )


def _that_ran(operations: Record) -> Iterator[tuple[str, Record]]:
    return ((name, own) for name, own in operations.items() if own["count"])
