"""Writes what happens in the forums of a block of persons."""

import numpy as np
from numpy.random import Generator

from rowhop_core.distributions import Integers, below, log_normal
from rowhop_loader.snb.synthetic import clock, profiles, words
from rowhop_loader.snb.synthetic.draws import Lists
from rowhop_loader.snb.synthetic.forums import GROUP, WALL, Forums
from rowhop_loader.snb.synthetic.lines import Column, Lines, moments, strings, tag_lists
from rowhop_loader.snb.synthetic.messages import PHOTO, STOCK_REPLY, TEXT, Likes, Messages
from rowhop_loader.snb.synthetic.people import NONE, People
from rowhop_loader.snb.synthetic.world import world

_LONGEST_TEXT = 2_000


def write_forums(lines: Lines, people: People, forums: Forums, ids: Integers) -> None:
    created, moderator = forums.created, forums.moderator
    columns = ids, _titles(people, forums), moments(created), people.id[moderator]
    lines.table("forum", created, *columns)
    lines.events(4, created, people.joined[moderator], *columns, tag_lists(forums.tags, created))
    _write_tags(lines, "forum", forums.tags, ids, created)
    members, joined = forums.members, forums.joined
    joinings = ids[members.owners], people.id[members.items], moments(joined)
    lines.table("forum_hasMember_person", joined, *joinings)
    lines.events(5, joined, people.joined[members.items], *joinings)


def write_messages(
    lines: Lines,
    random: Generator,
    people: People,
    messages: Messages,
    ids: Integers,
    forum_ids: Integers,
) -> None:
    author, parent, country = messages.author, messages.parent, messages.country
    content = _contents(random, messages.kind)
    body = content, np.fromiter(map(len, content), np.int64, len(content)), people.id[author]
    origin = (
        moments(messages.created),
        profiles.addresses(author, country),
        strings(words.BROWSERS)[people.browser[author]],
    )
    tags, joined = tag_lists(messages.tags, messages.created), people.joined[author]
    # A time at the end keeps the comments out of the posts' files, and the other way round.
    posted = np.where(parent == NONE, messages.created, clock.END)
    replied = np.where(parent == NONE, clock.END, messages.created)

    image = np.full(len(ids), "", dtype=object)
    photos = messages.kind == PHOTO
    image[photos] = strings(f"picture{number}.jpg" for number in ids[photos].tolist())
    language = np.where(photos, "", profiles.languages_of(people.country[author]))
    post = ids, image, *origin, language, *body, forum_ids[messages.forum], country
    lines.table("post", posted, *post)
    lines.events(6, posted, joined, *post, tags)
    _write_tags(lines, "post", messages.tags, ids, posted)

    comment = ids, *origin, *body, country
    to_post, parent_ids = parent[parent] == NONE, strings(map(str, ids[parent].tolist()))

    def parents(unused: str) -> tuple[Column, Column]:
        return np.where(to_post, parent_ids, unused), np.where(to_post, unused, parent_ids)

    lines.table("comment", replied, *comment, *parents(""))
    lines.events(7, replied, joined, *comment, *parents("-1"), tags)
    _write_tags(lines, "comment", messages.tags, ids, replied)


def write_likes(
    lines: Lines, people: People, messages: Messages, ids: Integers, likes: Likes
) -> None:
    of_post = messages.parent[likes.message] == NONE
    columns = people.id[likes.person], ids[likes.message], moments(likes.created)
    for kind, what, chosen in ((2, "post", of_post), (3, "comment", ~of_post)):
        times = np.where(chosen, likes.created, clock.END)
        lines.table(f"person_likes_{what}", times, *columns)
        lines.events(kind, times, people.joined[likes.person], *columns)


def _write_tags(lines: Lines, what: str, tags: Lists, ids: Integers, times: Integers) -> None:
    owners = tags.owners
    lines.table(f"{what}_hasTag_tag", times[owners], ids[owners], tags.items)


def _titles(people: People, forums: Forums) -> Column:
    known, titles = world(), []
    topics = forums.tags.items[forums.tags.starts[:-1]]
    for number, (kind, person) in enumerate(zip(forums.kind, forums.moderator, strict=True)):
        first, last = people.first_name[person], people.last_name[person]
        name = f"{known.first_names[first]} {known.last_names[last]}"
        if kind == GROUP:
            titles.append(f"{known.tag_names[topics[number]]} circle of {name}")
        else:
            titles.append(f"{name}'s " + ("wall" if kind == WALL else f"album {number}"))
    return strings(titles)


def _contents(random: Generator, kind: Integers) -> Column:
    count, prose = len(kind), world().prose
    content = strings(words.STOCK_REPLIES)[below(random, count, len(words.STOCK_REPLIES))]
    content[kind == PHOTO] = ""
    written = np.flatnonzero((kind != PHOTO) & (kind != STOCK_REPLY))
    count = len(written)
    extra = log_normal(random.random(count), random.random(count), 22, 0.85).astype(np.int64)
    lengths = np.where(kind[written] == TEXT, 85 + extra, 70 + extra * 2 // 3)
    essays = random.random(count) < 0.001
    lengths = np.minimum(lengths + essays * below(random, count, _LONGEST_TEXT), _LONGEST_TEXT)
    starts = below(random, count, len(prose) - _LONGEST_TEXT)
    spans = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
    content[written] = strings(prose[start:end] for start, end in spans)
    return content
