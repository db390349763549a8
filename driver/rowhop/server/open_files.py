"""Checks before a run that its processes may open as many files and sockets as they need."""

import math
import resource
from contextlib import suppress

from rowhop.config.models import Route, RunOptions
from rowhop.config.processes import process_count
from rowhop_core.errors import InputError

USUAL = 8192
"""Every stream file is open at once, and an official set has up to 2,048."""
_SPARE = 16
"""What any process has open: standard streams, pipes, logs, and the watching connections."""
_FOR_EACH_WORKER = 3


def allow(wanted: int) -> float:
    """Raise this process's limit, which its children inherit, as far as it may; return it."""
    soft, hard = (
        math.inf if limit == resource.RLIM_INFINITY else limit
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < (raised := int(min(wanted, hard))):
        with suppress(ValueError, OSError):
            unchanged = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, unchanged))
            return raised
    return soft


def check(route: Route, options: RunOptions, each: int, stream_files: int, *, local: bool) -> None:
    """Each client has `each` connections. The limit holds for each process by itself."""
    if options.scheduler:  # The workers are on other hosts, with limits of their own.
        return
    # Only `each` is known of the workload. Where that leaves a doubt, assume the lesser need.
    workers = process_count(options, shares_cores=local and each == 2)
    connections = math.ceil(options.clients / workers) * each
    streams = f" and {stream_files:,} update stream files" if stream_files else ""
    needs = {
        f"a driver process with {connections:,} connections{streams}": connections + stream_files,
        f"the parent of {workers:,} driver processes": workers * _FOR_EACH_WORKER,
    }
    if route.private:
        entering = options.clients * each
        needs["the private pgbouncer"] = entering + (route.pool_size or entering)
    who = max(needs, key=needs.__getitem__)
    needed = needs[who] + _SPARE
    if (limit := allow(needed)) < needed:
        raise InputError(
            f"The run needs {needed:,} open files, for {who}, but the limit is {limit:,}. Raise it "
            f"with `ulimit -n {2 * needed}`, which may take root, or use fewer --clients."
        )
