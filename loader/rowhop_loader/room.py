"""Refuses a load that clearly cannot fit."""

from rowhop_core.errors import ServerError


def check(needed_bytes: float, free_bytes: int | None) -> None:
    """`needed_bytes` should err on the low side. Nothing is known of a named server's disk."""
    if free_bytes is not None and needed_bytes > free_bytes:
        raise ServerError(
            f"This load needs at least {needed_bytes / 2**30:,.2f} GiB, but the private server's "
            f"disk has {free_bytes / 2**30:,.2f} GiB free; data that it replaces stays until it "
            "is done. Load less, free some space, or set ROWHOP_HOME to a bigger disk."
        )
