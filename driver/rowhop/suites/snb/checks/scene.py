"""Inserts a small network in which ties, exact bounds and full limits are the rule, and reads it.

Generated data has hardly any of those. Here everything happens at one of a few midnights, and
names, years and birthdays come from short lists. Each kind of insert is followed by the reads that
show it, so that a lost write is found next to its cause.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise, product
from random import Random
from typing import NamedTuple, TypeVar

from rowhop.suites.snb.landmarks import Backdrop
from rowhop.suites.snb.operations import NO_PARENT

T = TypeVar("T")

_DAYS = 5
_FRIENDS, _SECOND, _TAIL, _FORUMS = 26, 36, 4, 30
_FIRST_NAME = "Zoë"
_LAST_NAMES = ["Abel", "de Vries", "Émile", "Zhu", "O'Neil", "Ab_el"]
_TEXTS = [
    "plain",
    'it\'s "quoted" ',
    "back\\slash\\n",
    "$$ $1 %s {a,b}",
    "a|b; c",
    "日本語 é",
    "NULL",
]
_BIRTHDAYS = [(12, 20), (1, 22), *[(12, 21), (12, 31), (1, 1), (1, 21)] * 2]
_YEARS = [2001, 2002, 2002, 2003]


class Question(NamedTuple):
    operation: str
    arguments: list[object]
    after: str | None = None
    """For a read, the kind of insert that it is there to show."""


@dataclass(frozen=True)
class _Message:
    id: int
    author: int
    day: int
    is_post: bool


class Scene:
    def __init__(self, backdrop: Backdrop, hub: int) -> None:
        self._backdrop, self._hub, self._random = backdrop, hub, Random(0)
        latest = backdrop.latest.replace(hour=0, minute=0, second=0, microsecond=0)
        self._days = [latest + timedelta(days=2 + number) for number in range(_DAYS + 1)]
        self._start = latest + timedelta(days=1, milliseconds=1)
        # Out of order, and where there is room around a power of ten: ids sort as numbers.
        first = backdrop.highest_id + 1
        first = 10 ** len(str(first + 500)) - 500 if first < 10**17 else first
        self._ids = self._random.sample(range(first, first + 1000), 1000)
        self._centre, self._loner = self._new_ids(2)
        self._friends, self._second = self._new_ids(_FRIENDS), self._new_ids(_SECOND)
        self._tail, self._couple = self._new_ids(_TAIL), self._new_ids(2)
        self._layers = [self._couple[:1], *(self._new_ids(5) for _ in range(3)), self._new_ids(1)]
        """Each person knows all of the next layer, so the ends have 125 shortest paths."""
        self._forums = self._new_ids(_FORUMS)
        self._active = [self._centre, *self._friends, *self._second, *self._tail]
        self._readers = [self._centre, *self._friends[:2], *self._second[:2], self._tail[0]]
        self._members: list[tuple[int, int]] = []
        self._messages: list[_Message] = []

    def questions(self) -> Iterator[Question]:
        yield from self._persons()
        yield from self._friendships()
        yield from self._memberships()
        yield from self._posts()
        yield from self._comments()
        for name, of_posts in (("INS2", True), ("INS3", False)):
            yield from self._likes(name, [m for m in self._messages if m.is_post is of_posts])

    def _persons(self) -> Iterator[Question]:
        backdrop, everybody = self._backdrop, [*self._active, self._loner, self._couple[1]]
        everybody += [person for layer in self._layers for person in layer]
        for number, person in enumerate(everybody):
            # Most live in the last country, and so count as visitors to the other two.
            city = self._one_of([*backdrop.city_ids, *backdrop.city_ids[-1:] * 7])
            jobs = [[one, self._one_of(_YEARS)] for one in self._some(backdrop.company_ids, 3)]
            if number % 20 == 3:
                jobs = [[one, _YEARS[0]] for one in backdrop.company_ids]
            yield Question(
                "INS1",
                [
                    person,
                    _FIRST_NAME if number % 5 != 4 else _FIRST_NAME.lower(),
                    self._one_of(_LAST_NAMES),
                    self._one_of(["female", "male"]),
                    date(self._one_of([1969, 1988]), *_BIRTHDAYS[number % len(_BIRTHDAYS)]),
                    *self._origin(self._start),
                    city,
                    self._some(["en", "de", "zh"], 3),
                    self._some([f"a{number}@example.org", f"o'b{number}@example.org"], 2),
                    self._some(backdrop.tag_ids[:8], 4) if number else backdrop.tag_ids[:4],
                    [[one, self._one_of(_YEARS)] for one in self._some(backdrop.university_ids, 2)],
                    jobs,
                ],
            )
        yield from _reads("INS1", "IS1", everybody[::7])

    def _friendships(self) -> Iterator[Question]:
        centre, friends, second, tail = self._centre, self._friends, self._second, self._tail
        pairs = [(centre, friend) for friend in friends]
        pairs += [(one, f) for one in second for f in self._random.sample(friends[:12], 2)]
        pairs += [*pairwise(friends[:5]), *pairwise(second[:5]), (second[1], tail[0])]
        pairs += [*pairwise([second[0], *tail, self._hub]), (self._couple[0], self._couple[1])]
        pairs += [pair for layers in pairwise(self._layers) for pair in product(*layers)]
        for pair in pairs:
            yield Question("INS8", [*self._random.sample(pair, 2), self._one_of(self._days[:2])])
        ends = [centre, friends[0], second[7], tail[0], tail[-1], self._loner, self._couple[0]]
        yield from _reads("INS8", "IS3", [*ends, self._hub])
        yield from _reads("INS8", "IC13", [centre, self._hub, self._couple[1]], ends)
        yield from _reads("INS8", "IC14", self._layers[0], self._layers[-1])
        # What a person's insert stored shows only from a friend's side.
        yield from _reads("INS1", "IC1", [*self._readers, *tail[1:], *ends[-2:]], [_FIRST_NAME])
        yield from _reads("INS1", "IC1", [centre, tail[1]], [_FIRST_NAME.lower()])
        countries = self._backdrop.country_names[:2]
        yield from _reads("INS1", "IC11", self._readers, countries, [2001, 2002, 2004])

    def _memberships(self) -> Iterator[Question]:
        for number, forum in enumerate(self._forums):
            title, tags = f"{_TEXTS[number % len(_TEXTS)]} {number % 14}", self._backdrop.tag_ids
            moderator = self._one_of(self._active)
            yield Question("INS4", [forum, title, self._start, moderator, self._some(tags, 2)])
        self._members = list(product(self._forums + self._backdrop.forum_ids, self._active))
        self._members = self._random.sample(self._members, 100)
        for forum, person in [*self._members, (self._forums[0], self._hub)]:
            day = self._one_of([0] * 6 + [1] * 3 + [2] * 2 + [3])
            yield Question("INS5", [forum, person, self._days[day]])
        yield from _reads("INS5", "IC5", [*self._readers[:3], self._tail[-1]], self._days[:3])

    def _posts(self) -> Iterator[Question]:
        backdrop, readers = self._backdrop, self._readers
        # The last few have no posts. Some write in forums that they have not joined.
        authors = [*self._active[:-12] * 2, *self._friends * 3, *[self._centre] * 14, self._hub]
        for author in authors:
            post, joined = self._new_message(author, is_post=True), self._forums[:3]
            joined += [forum for forum, member in self._members if member == author] * 3
            photo, content = self._random.random() < 0.15, self._one_of(_TEXTS)
            body = ["", "", 0] if photo else ["en", content, len(content)]
            # Each day brings tags that no earlier post had.
            tags = [] if photo else self._some(backdrop.tag_ids[: [4, 8, 22, 24, 26][post.day]], 5)
            yield Question(
                "INS6",
                [
                    post.id,
                    f"photo{post.id}.jpg" if photo else "",
                    *self._origin(self._days[post.day]),
                    *body,
                    author,
                    self._one_of(joined),
                    self._country(),
                    tags,
                ],
            )
        posts = [message.id for message in self._messages[::12]]
        yield from _reads("INS6", "IS4 IS5", posts)
        yield from _reads("INS4", "IS6", posts)
        yield from _reads("INS6", "IS2", readers)
        yield from _reads("INS6", "IC4", readers[:2], self._days[:4], [1, 2])
        yield from _reads("INS6", "IC5", readers[:4], [self._start, *self._days[:2]])
        yield from _reads("INS6", "IC6", readers[:4], backdrop.tag_names[:8:3])
        yield from _reads("INS6", "IC10", [*readers, self._tail[2]], [11, 12, 1])

    def _comments(self) -> Iterator[Question]:
        backdrop, readers = self._backdrop, self._readers
        loaded = [_Message(one, self._hub, 0, is_post=True) for one in backdrop.post_ids]
        loaded += [_Message(one, self._hub, 0, is_post=False) for one in backdrop.comment_ids]
        self._messages += loaded
        popular = [m for m in self._messages if m.author == self._centre][:3]
        parents, replies, taken = list(loaded), list[int](), set[tuple[int, int, int]]()
        # The first replies go to the loaded messages, and then more to one post than any limit.
        planned = [*popular[:1] * 30, *loaded]
        for author in (
            [self._tail[-1]] * len(loaded) + self._active + [*self._friends, *readers] * 4
        ):
            of_readers = [m for m in self._messages if m.author in readers]
            choices = [popular, of_readers, self._messages[-8:], self._messages, self._messages]
            parent = planned.pop() if planned else self._one_of(self._one_of(choices))
            day = self._random.randrange(parent.day, _DAYS)
            if (parent.id, author, day) in taken:  # IS7 gives such replies no order.
                continue
            taken.add((parent.id, author, day))
            comment, content = (
                self._new_message(author, is_post=False, day=day),
                self._one_of(_TEXTS),
            )
            replies.append(comment.id)
            parents.append(parent)
            yield Question(
                "INS7",
                [
                    comment.id,
                    *self._origin(self._days[day]),
                    content,
                    len(content),
                    author,
                    self._country(),
                    *((parent.id, NO_PARENT) if parent.is_post else (NO_PARENT, parent.id)),
                    self._some(backdrop.tag_ids, 2),
                ],
            )
        yield from _reads("INS7", "IS4 IS5 IS6", [*replies[:2], *replies[2::12]])
        yield from _reads("INS7", "IS7", [m.id for m in [*popular, *parents[:2], *parents[2::12]]])
        yield from _reads("INS7", "IS2 IC8", [*readers, self._loner])
        yield from _reads("INS7", "IC2 IC9", [*readers[:4], self._loner], self._days[::2])
        x, y = backdrop.country_names[0], backdrop.country_names[:2][-1]
        yield from _reads("INS7", "IC3", readers[:4], [x], [y], self._days[:3:2], [1, 2, _DAYS])
        yield from _reads("INS7", "IC12", readers[:3], backdrop.class_names)
        ends = [*readers[1:], self._second[9], self._tail[-1], self._loner]
        yield from _reads("INS7", "IC14", [self._centre, self._second[8]], ends)
        # Comments must change none of these.
        yield from _reads("INS7", "IC4", readers[:1], self._days[1:3], [2])
        yield from _reads("INS7", "IC5", readers[:2], [self._start])
        yield from _reads("INS7", "IC6", readers[:2], backdrop.tag_names[:1])
        yield from _reads("INS7", "IC10", readers[:2], [12])

    def _likes(self, name: str, messages: Sequence[_Message]) -> Iterator[Question]:
        authors = [*self._readers[:3], self._hub]
        for author, count in zip(authors, [70, 12, 12, 2], strict=True):
            liked = [message for message in messages if message.author == author]
            pairs = list(product([author, *self._active[:-30:-1], *self._friends[2:10]], liked))
            for person, message in self._random.sample(pairs, min(count, len(pairs))):
                day = self._random.randrange(max(message.day, _DAYS - 2), _DAYS)
                yield Question(name, [person, message.id, self._days[day] + timedelta(seconds=150)])
        yield from _reads(name, "IC7", [*authors, self._loner])

    def _new_message(self, author: int, *, is_post: bool, day: int | None = None) -> _Message:
        day = self._random.randrange(_DAYS) if day is None else day
        self._messages.append(message := _Message(self._ids.pop(), author, day, is_post))
        return message

    def _new_ids(self, count: int) -> list[int]:
        return [self._ids.pop() for _ in range(count)]

    def _origin(self, when: datetime) -> list[object]:
        address = f"192.0.2.{self._random.randrange(256)}"
        return [when, address, self._one_of(["Firefox", "Safari"])]

    def _country(self) -> int:
        return self._one_of(self._backdrop.country_ids[:2] * 3 + self._backdrop.country_ids[2:])

    def _one_of(self, values: Sequence[T]) -> T:
        return self._random.choice(values)

    def _some(self, values: Sequence[T], most: int) -> list[T]:
        return self._random.sample(values, self._random.randint(0, min(most, len(values))))


def _reads(after: str, names: str, *choices: Iterable[object]) -> Iterator[Question]:
    """Each of the reads, with every combination of the arguments."""
    for name, arguments in product(names.split(), product(*choices)):
        yield Question(name, list(arguments), after)
