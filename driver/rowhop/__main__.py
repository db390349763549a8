"""The two commands. Worker processes import this too, so it imports nothing up front."""

import ctypes
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def main() -> None:
    _run("rowhop.cli.main")


def linkbench() -> None:
    _run("rowhop.suites.linkbench.java.command")


def _run(module: str) -> None:
    # numpy would start a spinning thread for each core, in each process, for no use here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _keep_freed_memory()
    try:
        sys.exit(import_module(module).run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Python would take a third of a second to collect every module's objects.


def _keep_freed_memory() -> None:
    """glibc would give each batch's arrays back to the kernel, and fault them in for the next."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 64 << 20)


if __name__ == "__main__":
    main()
