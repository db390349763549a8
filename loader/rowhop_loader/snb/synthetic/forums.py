"""The walls, albums and groups of a block of persons, and who joins each when."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rowhop_core.distributions import Integers, below
from rowhop_loader.snb.synthetic import clock
from rowhop_loader.snb.synthetic.draws import Lists, rounded, skewed, some_of, spread
from rowhop_loader.snb.synthetic.friendships import Friendships
from rowhop_loader.snb.synthetic.people import People
from rowhop_loader.snb.synthetic.world import world

WALL, ALBUM, GROUP = range(3)
_ALBUMS_A_MONTH = 0.49
_GROUPS_A_MONTH = 0.0057
_FRIENDS_IN_AN_ALBUM = 0.69
_TIME_BITS = 42


@dataclass(frozen=True)
class Forums:
    """The walls come first, in the order of their owners."""

    kind: Integers
    moderator: Integers
    created: Integers
    tags: Lists
    members: Lists
    """In the order in which they join."""
    joined: Integers
    """For each item of `members`."""

    def members_by(self, forums: Integers, times: Integers) -> Integers:
        """How many members each forum has had for a while at each time."""
        keys = self.members.owners << _TIME_BITS | self.joined
        beyond = np.searchsorted(keys, forums << _TIME_BITS | times - clock.GAP)
        return beyond - self.members.starts[forums]


def interests(random: Generator, people: People, persons: Integers) -> Lists:
    owner, place = spread(1 + skewed(random, len(persons), 81, 2.5))
    drawn = world().interests(random, people.country[persons[owner]])
    return Lists.distinct(
        len(persons), owner, np.where(place, drawn, people.passion[persons[owner]])
    )


def draw(
    random: Generator, people: People, friendships: Friendships, persons: Integers, liked: Lists
) -> Forums:
    count = len(persons)
    months = (clock.END - people.joined[persons]) / clock.MONTH
    albums = rounded(random, months * _ALBUMS_A_MONTH * 3 * random.random(count) ** 2)
    groups = rounded(random, months * _GROUPS_A_MONTH)
    owners = [np.arange(count), spread(albums)[0], spread(groups)[0]]
    kind, owner = np.repeat([WALL, ALBUM, GROUP], list(map(len, owners))), np.concatenate(owners)
    moderator = persons[owner]
    created = clock.after(random, people.joined[moderator])
    created[:count] = people.joined[persons] + clock.GAP
    tags = Lists.distinct(
        len(kind),
        np.concatenate([liked.owners, np.arange(count, len(kind))]),
        np.concatenate([liked.items, liked.one_of(random, owner[count:])]),
    )
    forum, member, joined = _members(random, people, friendships, kind, moderator, created)
    order = np.lexsort((joined, forum))
    members = Lists(np.searchsorted(forum[order], np.arange(len(kind) + 1)), member[order])
    return Forums(kind, moderator, created, tags, members, joined[order])


def _members(
    random: Generator,
    people: People,
    friendships: Friendships,
    kind: Integers,
    moderator: Integers,
    created: Integers,
) -> tuple[Integers, Integers, Integers]:
    forum, friend, since = friendships.of(moderator)
    wanted = np.choose(kind, [1.0, _FRIENDS_IN_AN_ALBUM, 0.15])
    kept = random.random(len(forum)) < wanted[forum]
    forum, friend, since = forum[kept], friend[kept], since[kept]
    # A group also draws strangers.
    groups = np.flatnonzero(kind == GROUP)
    everybody = np.full(len(groups), len(people))
    group, stranger = some_of(random, below(random, len(groups), 60), everybody)
    forum, member = np.concatenate([forum, groups[group]]), np.concatenate([friend, stranger])
    since = np.concatenate([since, people.joined[stranger]])
    _, once = np.unique(forum << 32 | member, return_index=True)
    once = once[member[once] != moderator[forum[once]]]
    forum, member, since = forum[once], member[once], since[once]
    later = clock.after(random, np.maximum(since, created[forum]))
    return forum, member, np.where(kind[forum] == WALL, since + clock.GAP, later)
