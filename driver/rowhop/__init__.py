"""A social-graph benchmark kit for PostgreSQL. docs/python.md describes these names.

They are imported on first use, so that a worker process and `rowhop --help` do not pay for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rowhop.api import (
        Comparison,
        Load,
        RowhopError,
        Run,
        compare,
        load,
        operation_rows,
        read_run,
        run,
    )

__all__ = [
    "Comparison",
    "Load",
    "RowhopError",
    "Run",
    "compare",
    "load",
    "operation_rows",
    "read_run",
    "run",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'rowhop' has no attribute {name!r}")
    return getattr(import_module("rowhop.api"), name)


def __dir__() -> list[str]:
    return __all__
