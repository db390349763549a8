"""Works out, without the server, which hash partition holds an id."""

import numpy as np
from numpy.typing import NDArray

from rowhop_core.distributions import Integers

# PostgreSQL hashes a partition key with Bob Jenkins's lookup3. Stored rows depend on these numbers,
# so they are the same in every version.
_SEEDED = (0xE933553E, 0xC5DA07A8, 0xFDFD95ED)
"""The hash's three words once its seed is mixed in."""
_ROTATIONS = (14, 11, 25, 16, 4, 14, 24)
_OFFSET = np.uint64(0x49A0F4DD15E5A8E3)


def partition_of(ids: Integers, partitions: int) -> NDArray[np.intp]:
    """For each id, the remainder in the bounds of its partition."""
    high = ids >> 32
    folded = (ids ^ np.where(ids < 0, ~high, high)).astype(np.uint32)
    first, second, third = (np.full(len(ids), word, np.uint32) for word in _SEEDED)
    oldest, older, newest = third, first + folded, second
    for bits in _ROTATIONS:
        rotated = (newest << bits) | (newest >> (32 - bits))
        oldest, older, newest = older, newest, (oldest ^ newest) - rotated
    hashed = (older.astype(np.uint64) << np.uint64(32)) | newest
    return ((hashed + _OFFSET) % np.uint64(partitions)).astype(np.intp)
