"""Java LinkBench's log lines and CSV rows, to the letter, for the parsers that its users have."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from rowhop.report.text import bucket_lines, plain
from rowhop.results.latency import BUCKET_PERCENTILES
from rowhop.results.run import Run, Timings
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


def final_lines(
    operations: Mapping[str, Timings], threads: int | None, *, hdr: bool
) -> Iterator[str]:
    """One for each operation that ran. The generation of 2016 gives no `threads`."""
    suffix = "" if threads is None else f" threads = {threads}"
    if not hdr:
        yield from (line + suffix for line in bucket_lines(operations))
        return
    for name, calls, exact in _that_ran(operations):
        figures = "  ".join(f"{key} = {exact[key]}us" for key in [*_PERCENTILES, "max"])
        yield f"{name} count = {calls.count}  {figures} mean = {exact['mean']:.3f}us{suffix}"


def csv_stats(
    operations: Mapping[str, Timings], threads: int | None, *, hdr: bool
) -> Iterator[str]:
    if hdr:
        columns = [f"{key} (us)" for key in [*_PERCENTILES, "max", "mean"]]
    else:
        columns = [*(f"{p}_{end}" for p in _PERCENTILES for end in ("low", "high")), "max", "mean"]
    yield ",".join(["op", "count", *columns, *([] if threads is None else ["threads"])])
    for name, calls, exact in _that_ran(operations):
        if hdr:
            values = [exact[key] for key in [*_PERCENTILES, "max", "mean"]]
        else:
            values = [
                edge for bucket in (calls.service_buckets_ms or {}).values() for edge in bucket
            ]
            values += [exact["max"] / 1000, exact["mean"] / 1000]
        cells = [plain(value, 2) for value in values] + ([] if threads is None else [str(threads)])
        yield ",".join([name, str(calls.count), *cells])


def thread_line(thread: int, name: str, calls: Reservoir, duration_ms: int) -> str:
    total = f"{'totalOps' if calls.samples else 'totalops'} = {calls.total}"
    figures = (
        f" {key} = {plain(value, 2)}" for key, value in zip(FIGURES, calls.figures(), strict=False)
    )
    return (
        f"ThreadID = {thread} {name} {total} totalErrors = {calls.errors} ops = {calls.count} "
        f"sampleDuration = {duration_ms}ms samples = {calls.samples}{''.join(figures)}"
    )


def stream_row(thread: int, name: str, calls: Reservoir, duration_ms: int, now_s: int) -> str:
    counts = [calls.total, calls.errors, calls.count, duration_ms, calls.samples]
    figures = [str(figure) for figure in calls.figures()] or [""] * len(FIGURES)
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


def request_summary(run: Run) -> str:
    seconds = run.duration_s + (run.overrun_s or 0)
    return (
        f"REQUEST PHASE COMPLETED. {run.succeeded} requests done in "
        f"{int(seconds)} seconds. Requests/second = {int(run.throughput_ops_s)}"
    )


def request_progress(done: int, total: int, seconds: float, limit_s: float) -> str:
    return (
        f"{done}/{total} requests finished: {100 * done / total:.1f}% complete at "
        f"{done / seconds:.1f} ops/sec {seconds:.1f}/{plain(limit_s)} secs elapsed: "
        f"{100 * seconds / limit_s:.1f}% of time limit used"
    )


def _that_ran(operations: Mapping[str, Timings]) -> Iterator[tuple[str, Timings, dict[str, float]]]:
    """Each with its exact figures in microseconds."""
    for name, calls in operations.items():
        if calls.count:
            yield name, calls, dict(calls.service_us) | dict(calls.service_quartiles_us or {})
