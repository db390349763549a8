"""The posts, photos, reply threads and likes in some forums."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rowhop_core.distributions import Integers, below, generator
from rowhop_loader.snb.synthetic import clock
from rowhop_loader.snb.synthetic.draws import (
    Lists,
    falling,
    hashed,
    rounded,
    skewed,
    some_of,
    spread,
)
from rowhop_loader.snb.synthetic.forums import ALBUM, GROUP, WALL, Forums
from rowhop_loader.snb.synthetic.people import NONE, People
from rowhop_loader.snb.synthetic.world import COUNTRIES, TAGS, world

TEXT, PHOTO, REPLY, STOCK_REPLY = range(4)
_MOST_IN_A_ROW = 20
"""Photos in an album, and comments in a thread."""
_WALL_POSTS_A_FRIEND_AND_MONTH = 0.0263
_GROUP_POSTS_A_MEMBER_AND_MONTH = 0.06
_ABOUT_NEWS = 0.3
_NEWS = 600
_DAYS_ABROAD = 0.037
_LIKED = 0.1
_LIKING_MEMBERS = {TEXT: 0.2, PHOTO: 0.245, REPLY: 0.195, STOCK_REPLY: 0.0}


@dataclass(frozen=True)
class Messages:
    """A reply comes after its parent in these, as it does in time."""

    kind: Integers
    forum: Integers
    author: Integers
    created: Integers
    parent: Integers
    country: Integers
    tags: Lists


@dataclass(frozen=True)
class Likes:
    message: Integers
    person: Integers
    created: Integers


def draw(random: Generator, seed: int, people: People, forums: Forums) -> Messages:
    forum, author, created, topic = _text_posts(random, seed, forums)
    root, parent, replied, is_stock = _threads(random, created, forums.members_by(forum, created))
    replier = _participants(random, forums, forum[root], replied, moderator_too=True)
    albums = np.flatnonzero(forums.kind == ALBUM)
    album, place = spread(below(random, len(albums), _MOST_IN_A_ROW + 1))
    album = albums[album]
    kinds = [np.full(len(forum), TEXT), REPLY + is_stock, np.full(len(album), PHOTO)]
    kind = np.concatenate(kinds)
    author = np.concatenate([author, replier, forums.moderator[album]])
    created = np.concatenate([created, replied, forums.created[album] + clock.GAP + 1000 * place])
    day = created // clock.DAY
    journey = hashed(seed + 1, author, day) / _DAYS_ABROAD
    return Messages(
        kind,
        np.concatenate([forum, forum[root], album]),
        author,
        created,
        np.concatenate([np.full(len(forum), NONE), parent, np.full(len(album), NONE)]),
        np.where(journey < 1, (journey * COUNTRIES).astype(np.int64), people.country[author]),
        _tags(random, forums, kind, forum, topic, root),
    )


def likes(random: Generator, forums: Forums, messages: Messages) -> Likes:
    """Most messages get none. The rest get them from members, some of whom join much later."""
    liked = np.flatnonzero(random.random(len(messages.kind)) < _LIKED)
    forum = messages.forum[liked]
    sizes = forums.members.sizes[forum]
    usual = np.choose(messages.kind[liked], list(_LIKING_MEMBERS.values()))
    counts = rounded(random, sizes * usual * 3 * random.random(len(liked)) ** 2)
    which, place = some_of(random, counts, sizes)
    message, member = liked[which], forums.members.starts[forum[which]] + place
    seen = np.maximum(messages.created[message], forums.joined[member])
    created = seen + clock.GAP + below(random, len(seen), 7 * clock.DAY)
    return Likes(message, forums.members.items[member], created)


def _text_posts(
    random: Generator, seed: int, forums: Forums
) -> tuple[Integers, Integers, Integers, Integers]:
    """Each one's forum, author, time and main tag."""
    rates = {WALL: _WALL_POSTS_A_FRIEND_AND_MONTH, GROUP: _GROUP_POSTS_A_MEMBER_AND_MONTH}
    rate = np.choose(forums.kind, [rates.get(kind, 0.0) for kind in (WALL, ALBUM, GROUP)])
    months = np.maximum(clock.END - forums.created, 0) / clock.MONTH
    zeal = 0.2 + 1.6 * random.random(len(rate))
    forum, _ = spread(rounded(random, rate * forums.members.sizes * months * zeal))
    created = clock.after(random, forums.created[forum])
    topic = forums.tags.one_of(random, forum)
    # News makes many write about one tag within days.
    news = generator(seed, 3)
    broke, subject = clock.after(news, np.full(_NEWS, clock.START)), below(news, _NEWS, TAGS)
    item = falling(_NEWS, 0.8, 5).draw(random, len(forum))
    moved = random.random(len(forum)) < _ABOUT_NEWS
    moved &= broke[item] > forums.created[forum] + clock.GAP
    created = np.where(moved, broke[item] + skewed(random, len(forum), 3 * clock.DAY, 3), created)
    member = _participants(random, forums, forum, created, moderator_too=False)
    author = np.where(forums.kind[forum] == GROUP, member, forums.moderator[forum])
    return forum, author, created, np.where(moved, subject[item], topic)


def _participants(
    random: Generator, forums: Forums, forum: Integers, times: Integers, *, moderator_too: bool
) -> Integers:
    """For each, one who is a member by then; the moderator where there is none."""
    there = forums.members_by(forum, times)
    place = below(random, len(forum), there + moderator_too)
    chosen = forums.moderator[forum]
    is_member = place < there
    chosen[is_member] = forums.members.items[(forums.members.starts[forum] + place)[is_member]]
    return chosen


def _threads(
    random: Generator, posted: Integers, audience: Integers
) -> tuple[Integers, Integers, Integers, Integers]:
    """Each comment's post, parent, time, and whether it is a stock reply, which nobody answers.

    The comments are numbered after the posts.
    """
    posts = len(posted)
    sizes = below(random, posts, _MOST_IN_A_ROW + 1) * (audience > 0)
    total = int(sizes.sum())
    root, parent = np.empty((2, total), dtype=np.int64)
    is_stock = (random.random(total) < 2 / 3).astype(np.int64)
    times = np.concatenate([posted, clock.GAP + skewed(random, total, clock.DAY - clock.GAP, 2.5)])
    answerable = np.empty((posts, _MOST_IN_A_ROW + 1), dtype=np.int64)
    answerable[:, 0] = np.arange(posts)
    choices = np.ones(posts, dtype=np.int64)
    done = 0
    for turn in range(_MOST_IN_A_ROW):
        going = np.flatnonzero(sizes > turn)
        new = done + np.arange(len(going))
        root[new] = going
        parent[new] = answerable[going, below(random, len(going), choices[going])]
        times[posts + new] += times[parent[new]]
        answerable[going, choices[going]] = posts + new
        choices[going] += 1 - is_stock[new]
        done += len(going)
    return root, parent, times[posts:], is_stock


def _tags(
    random: Generator,
    forums: Forums,
    kind: Integers,
    forum: Integers,
    topic: Integers,
    root: Integers,
) -> Lists:
    """A post has its topic, and more of its forum's or related ones. A reply stays near those."""
    post, place = spread(1 + skewed(random, len(topic), 9, 1.6))
    near = world().related(random, topic[post])
    more = np.where(random.random(len(post)) < 0.5, forums.tags.one_of(random, forum[post]), near)
    post_tags = Lists.distinct(len(topic), post, np.where(place, more, topic[post]))
    replies = np.flatnonzero(kind == REPLY)
    reply = replies[spread(1 + skewed(random, len(replies), 11, 1.7))[0]]
    taken = post_tags.one_of(random, root[reply - len(topic)])
    taken = np.where(random.random(len(reply)) < 0.4, taken, world().related(random, taken))
    owners = np.concatenate([post_tags.owners, reply])
    items = np.concatenate([post_tags.items, taken])
    return Lists.distinct(len(kind), owners, items)
