"""Builds the bytes of a binary COPY from arrays, without a loop over rows."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rowhop_core.distributions import Integers

Bytes: TypeAlias = NDArray[np.uint8]
Column: TypeAlias = tuple[int, Integers | int]
"""An integer column: its width in bytes, and its values or its one value."""

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"


def encode(
    count: int, columns: Sequence[Column], last: tuple[Integers, Bytes] | None = None
) -> list[bytes]:
    """Rows of integers, and then a bytea if `last` gives its lengths and all its bytes in a row."""
    fields: list[Column] = [(2, len(columns) + (last is not None))]
    for width, values in columns:
        fields += [(4, width), (width, values)]
    if last:
        fields.append((4, last[0]))
    fixed = np.empty(count, dtype=[(f"f{n}", f">i{width}") for n, (width, _) in enumerate(fields)])
    for n, (_, values) in enumerate(fields):
        fixed[f"f{n}"] = values
    body = fixed.view(np.uint8)
    if last and count:
        lengths, content = last
        runs = np.column_stack([np.full(count, fixed.itemsize), lengths]).ravel()
        is_content = np.repeat(np.tile([False, True], count), runs)
        body = np.empty(len(is_content), dtype=np.uint8)
        body[is_content] = content
        starts = np.cumsum(lengths + fixed.itemsize) - lengths - fixed.itemsize
        # Every byte of the body as the start of a row, so that each row is one assignment.
        whole = np.dtype((np.void, fixed.itemsize))
        np.ndarray(len(body) - fixed.itemsize + 1, whole, body.data, strides=1)[starts] = (
            fixed.view(whole)
        )
    return [_HEADER, body.tobytes(), _TRAILER]
