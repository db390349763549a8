"""Chooses substitution parameters with which each read does steady work and finds something.

A read's cost follows one figure of its start person, such as the number of persons within two
hops, so the persons chosen are those nearest to a typical value of it. The other arguments come
from something that is known to lie within that person's reach.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from rowhop_core.distributions import Integers, below, generator
from rowhop_loader.snb.synthetic import clock
from rowhop_loader.snb.synthetic.facts import TRIP_DAYS, Facts
from rowhop_loader.snb.synthetic.friendships import Friendships
from rowhop_loader.snb.synthetic.lines import encoded
from rowhop_loader.snb.synthetic.people import NONE, People
from rowhop_loader.snb.synthetic.world import world

_CANDIDATES = 2_000
Rest = Callable[[int], Sequence[object] | None]
"""The other arguments for a start person, or None if nothing would be found."""


def write(folder: Path, seed: int, people: People, friendships: Friendships, facts: Facts) -> None:
    folder.mkdir()
    rows = min(100, max(10, len(people) // 50))
    for number, (header, persons, rest) in enumerate(
        _Curator(seed, people, friendships, facts).reads(), start=1
    ):
        usable = ([people.id[p], *more] for p in persons.tolist() if (more := rest(p)) is not None)
        lines = ["|".join(map(str, row)) for row in islice(usable, rows)]
        (folder / f"interactive_{number}_param.txt").write_bytes(encoded([header, *lines]))


class _Curator:
    def __init__(self, seed: int, people: People, friendships: Friendships, facts: Facts) -> None:
        self._random, self._world = generator(seed, 4), world()
        self._people, self._friendships, self._facts = people, friendships, facts
        self._friends = cache(lambda person: friendships.in_tables(np.array([person])))
        loaded = np.flatnonzero(people.joined < clock.CUT)[:_CANDIDATES].tolist()
        self._candidates = np.array([p for p in loaded if len(self._friends(p))])
        self._by_reach = self._typical([len(self._near(p)) for p in self._candidates], 0.5)
        self._usual_tag_posts = np.quantile(facts.post_tags[facts.post_tags > 0], 0.85)

    def reads(self) -> Iterator[tuple[str, Integers, Rest]]:
        """For IC1 to IC14: the header, the start persons with the best first, and the rest."""
        facts, reach = self._facts, self._by_reach
        written = [facts.written[self._friends(person)].sum() for person in self._candidates]
        feed = self._typical(written, 0.4)
        yield "personId|firstName", reach, self._name
        yield "personId|maxDate", feed, lambda _: [self._day_before_cut(1, 180)]
        yield "personId|startDate|durationDays|countryXName|countryYName", reach, self._trip
        yield "personId|startDate|durationDays", feed, self._window
        yield "personId|minDate", reach, lambda _: [self._day_before_cut(5, 35)]
        yield "personId|tagName", reach, self._tag
        yield "personId", self._typical(facts.liked[self._candidates], 0.95), lambda _: []
        yield "personId", self._typical(facts.answers[self._candidates], 0.95), lambda _: []
        yield "personId|maxDate", reach, lambda _: [self._day_before_cut(1, 180)]
        yield "personId|month", reach, lambda _: [self._between(1, 13)]
        yield "personId|countryName|workFromYear", reach, self._job
        yield "personId|tagClassName", feed, self._tag_class
        yield "person1Id|person2Id", reach, self._stranger
        yield "person1Id|person2Id", reach, self._stranger

    def _typical(self, figures: Sequence[int] | Integers, quantile: float) -> Integers:
        values = np.log1p(figures)
        distance = np.abs(values - np.quantile(values, quantile))
        return self._candidates[np.argsort(distance, kind="stable")]

    def _near(self, person: int) -> Integers:
        """The others within two hops."""
        friends = self._friends(person)
        near = np.union1d(friends, self._friendships.in_tables(friends))
        return np.delete(near, near == person)

    def _between(self, low: int, high: int) -> int:
        return low + int(below(self._random, 1, high - low)[0])

    def _day_before_cut(self, least: int, most: int) -> int:
        return _midnight(clock.CUT - self._between(least, most) * clock.DAY)

    def _name(self, person: int) -> list[object]:
        commonest = np.bincount(self._people.first_name[self._near(person)]).argmax()
        return [self._world.first_names[commonest]]

    def _trip(self, person: int) -> list[object] | None:
        trips = self._facts.trips[:, np.isin(self._facts.trips[0], self._near(person))]
        if not trips.size:
            return None
        # Small countries have high ids, and about the same number of messages each.
        smallest = np.argsort(-trips[2:].min(axis=0), kind="stable")[: 1 + trips.shape[1] // 10]
        _, time, *countries = trips[:, smallest[self._between(0, len(smallest))]]
        days = self._between(TRIP_DAYS + 1, TRIP_DAYS + 10)
        return [_midnight(time), days, *(self._world.place_names[c] for c in countries)]

    def _window(self, person: int) -> list[object] | None:
        times = self._facts.post_time[self._friends(person)]
        times = np.sort(times[times != NONE])
        return [_midnight(times[len(times) // 2]), self._between(28, 45)] if times.size else None

    def _tag(self, person: int) -> list[object] | None:
        tags = self._facts.post_tag[self._near(person)]
        tags = np.unique(tags[tags != NONE])
        if not tags.size:
            return None
        distance = np.abs(self._facts.post_tags[tags] - self._usual_tag_posts)
        usual = tags[np.argsort(distance, kind="stable")[: 1 + len(tags) // 20]]
        return [self._world.tag_names[usual[self._between(0, len(usual))]]]

    def _job(self, person: int) -> list[object] | None:
        people, near = self._people, self._near(person)
        employed = near[people.company[near] != NONE]
        if not employed.size:
            return None
        from_small = employed[np.argsort(-people.country[employed], kind="stable")]
        chosen = from_small[self._between(0, 1 + len(employed) // 30)]
        year = people.work_from[chosen] + self._between(1, 4)
        return [self._world.place_names[people.country[chosen]], year]

    def _tag_class(self, person: int) -> list[object] | None:
        tags = self._facts.answered_tag[self._friends(person)]
        classes = np.sort(self._world.tag_classes[tags[tags != NONE]])
        if not classes.size:
            return None
        small = classes[len(classes) // 2 :]
        return [self._world.class_names[small[self._between(0, len(small))]]]

    def _stranger(self, person: int) -> list[object] | None:
        """One as well connected, three hops away if there is such a one."""
        near = self._near(person)
        others = self._by_reach[: max(30, len(self._by_reach) // 10)]
        linked = [p for p in others.tolist() if p != person and _meet(self._friends(p), near)]
        chosen = np.setdiff1d(linked, near).tolist() or linked
        return [self._people.id[chosen[self._between(0, len(chosen))]]] if chosen else None


def _meet(few: Integers, many_sorted: Integers) -> bool:
    return bool((many_sorted.take(np.searchsorted(many_sorted, few), mode="clip") == few).any())


def _midnight(time: int) -> int:
    return int(time // clock.DAY * clock.DAY)
