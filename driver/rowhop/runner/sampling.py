"""Draws ids from the loaded data."""

from random import Random

from rowhop_core.database import Connection


def ids(conn: Connection, place: str, count: int, seed: int) -> list[int]:
    """At most `count` values of the column `id`, in a random order that the seed repeats.

    `place` is the SQL that follows FROM.
    """
    rows = conn.execute(
        f"SELECT id FROM {place} ORDER BY hashint8extended(id, %s), id LIMIT %s",
        [Random(seed).getrandbits(63), count],
    )
    return [one for (one,) in rows]
