"""The work of one process: a block of persons with all their forums, or one slice of the stream."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rowhop_core.distributions import generator
from rowhop_loader.snb.synthetic import activity, clock, facts, forums, messages, profiles
from rowhop_loader.snb.synthetic.friendships import Friendships
from rowhop_loader.snb.synthetic.lines import Lines, encoded, encoded_slices
from rowhop_loader.snb.synthetic.people import People

PERSONS = 125
_SERIAL_BITS = 22  # Of an id. With the block's number they stay below the bits of the period.


@dataclass(frozen=True)
class Block:
    tables: dict[str, bytes]
    person_events: bytes
    forum_events: dict[int, bytes]
    rows: Counter[str]
    streamed: Counter[int]
    sample: facts.Sample


def make(scratch: Path, seed: int, slices: int, number: int) -> Block:
    """Depends on nothing but its arguments, so any number of processes gives the same files."""
    people = People.open(scratch)
    friendships = Friendships(scratch, people, seed)
    random, lines = generator(seed, 5, number), Lines(slices)
    persons = np.arange(number * PERSONS, min((number + 1) * PERSONS, len(people)))
    interests = forums.interests(random, people, persons)
    profiles.write(lines, random, people, persons, interests)
    profiles.write_friendships(lines, people, friendships, persons)

    moderated = forums.draw(random, people, friendships, persons, interests)
    said = messages.draw(random, seed, people, moderated)
    likes = messages.likes(random, moderated, said)
    forum_ids, ids = (
        clock.ids(times, number << _SERIAL_BITS | np.arange(len(times)))
        for times in (moderated.created, said.created)
    )
    activity.write_forums(lines, people, moderated, forum_ids)
    activity.write_messages(lines, random, people, said, ids, forum_ids)
    activity.write_likes(lines, people, said, ids, likes)
    return Block(
        lines.tables,
        encoded(lines.person_events),
        encoded_slices(lines.forum_events),
        lines.rows,
        lines.streamed,
        facts.sample(people, said, likes),
    )


def in_time_order(path: Path) -> bytes:
    """Every line starts with a time of 13 digits, so the order of the bytes is that of time."""
    lines = sorted(path.read_bytes().splitlines(keepends=True))
    path.unlink()
    return b"".join(lines)
