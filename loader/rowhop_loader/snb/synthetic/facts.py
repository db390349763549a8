"""What the choice of parameters needs to know of the tables, gathered block by block."""

from dataclasses import dataclass

import numpy as np

from rowhop_core.distributions import Integers
from rowhop_loader.snb.synthetic import clock
from rowhop_loader.snb.synthetic.messages import TEXT, Likes, Messages
from rowhop_loader.snb.synthetic.people import NONE, People
from rowhop_loader.snb.synthetic.world import TAGS, world

TRIP_DAYS = 27
_TRIPS = 20_000


@dataclass(frozen=True)
class Sample:
    """From one block. Each array has a row for each of its fields."""

    counts: Integers
    """Person, then messages written, likes received and replies received."""
    posts: Integers
    """Person, time and tag of some posts that have several tags."""
    answered: Integers
    """Person, and a tag of a post that they replied to."""
    trips: Integers
    """Person, time and two foreign countries that they wrote from within `TRIP_DAYS` of it."""
    post_tags: Integers


def sample(people: People, messages: Messages, likes: Likes) -> Sample:
    author, created, tags = messages.author, messages.created, messages.tags
    loaded = np.flatnonzero(created < clock.CUT)
    replies = loaded[messages.parent[loaded] != NONE]
    parents = messages.parent[replies]
    credited = [author[loaded], author[likes.message[likes.created < clock.CUT]], author[parents]]
    persons = np.unique(credited[0])
    counts = [np.bincount(np.searchsorted(persons, c), minlength=len(persons)) for c in credited]

    posts = loaded[(messages.kind[loaded] == TEXT) & (tags.sizes[loaded] > 1)]
    posts = posts[np.unique(author[posts], return_index=True)[1]]
    direct = messages.kind[parents] == TEXT
    answered = np.stack([author[replies[direct]], tags.items[tags.starts[parents[direct]]]])
    # Classes with high numbers are the small ones. Each person keeps their most special tag.
    answered = answered[:, np.argsort(-world().tag_classes[answered[1]], kind="stable")]
    on_posts = (messages.kind == TEXT) & (created < clock.CUT)
    return Sample(
        np.stack([persons, *counts]),
        np.stack([author[posts], created[posts], tags.items[tags.starts[posts]]]),
        answered[:, np.unique(answered[0], return_index=True)[1]],
        _trips(messages, loaded[messages.country[loaded] != people.country[author[loaded]]]),
        np.bincount(tags.items[on_posts[tags.owners]], minlength=TAGS),
    )


def _trips(messages: Messages, abroad: Integers) -> Integers:
    abroad = abroad[np.lexsort((messages.created[abroad], messages.author[abroad]))]
    person, time, country = (
        column[abroad] for column in (messages.author, messages.created, messages.country)
    )
    is_trip = (person[:-1] == person[1:]) & (country[:-1] != country[1:])
    is_trip &= np.diff(time) < TRIP_DAYS * clock.DAY
    return np.stack([person[:-1], time[:-1], country[:-1], country[1:]])[:, is_trip]


class Facts:
    """All the samples, as a few numbers for each person."""

    def __init__(self, persons: int) -> None:
        self.written, self.liked, self.answers = np.zeros((3, persons), dtype=np.int64)
        self.post_time, self.post_tag, self.answered_tag = np.full((3, persons), NONE)
        self.trips: Integers = np.empty((4, 0), dtype=np.int64)
        self.post_tags: Integers = np.zeros(TAGS, dtype=np.int64)

    def add(self, block: Sample) -> None:
        persons, *counts = block.counts
        for total, count in zip((self.written, self.liked, self.answers), counts, strict=True):
            total[persons] += count
        self.post_time[block.posts[0]], self.post_tag[block.posts[0]] = block.posts[1:]
        self.answered_tag[block.answered[0]] = block.answered[1]
        if self.trips.shape[1] < _TRIPS:
            self.trips = np.concatenate([self.trips, block.trips], axis=1)
        self.post_tags += block.post_tags
