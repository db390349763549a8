"""Places, organisations and tags. As in Datagen, they are the same at every scale and seed."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.random import Generator

from rowhop_core.distributions import Integers, below, generator
from rowhop_loader.snb.datagen import SYNTHETIC_URL
from rowhop_loader.snb.synthetic import words
from rowhop_loader.snb.synthetic.draws import Lists, Weighted, falling, skewed

COUNTRIES, CITIES, CONTINENTS = 111, 1_343, 6
COMPANIES, UNIVERSITIES = 1_575, 6_380
TAGS, TAG_CLASSES = 16_080, 71
FIRST_NAMES, LAST_NAMES, LANGUAGES = 3_000, 6_000, 70

# Two giants, ten large countries, and then the medium and the tiny. The first ids are the biggest.
_POPULATIONS = np.repeat([14.3, 2.9, 0.7, 0.08], [2, 10, 55, 44])
_INNER_CLASSES = 12
_RELATED = 60
_PASSIONS = 60


class World:
    """Ids are positions: countries, cities, then continents; companies, then universities."""

    def __init__(self) -> None:
        random = generator(0)
        self.population = Weighted(_POPULATIONS)
        self.place_names = words.names(random, COUNTRIES + CITIES + CONTINENTS, 3)
        self.cities = self._by_country(random, CITIES, COUNTRIES)
        self.companies = self._by_country(random, COMPANIES, 0)
        self.universities = self._by_country(random, UNIVERSITIES, COMPANIES)
        self._university_cities = self.cities.one_of(random, self.universities.owners)
        self._organisation_names = words.names(random, COMPANIES + UNIVERSITIES, 2)
        self.class_names = words.names(random, TAG_CLASSES, 2)
        inner = np.arange(1, _INNER_CLASSES) // 4
        leaves = below(random, TAG_CLASSES - _INNER_CLASSES, _INNER_CLASSES)
        self._class_parents = ["", *inner.tolist(), *leaves.tolist()]
        # A few classes hold most of the tags, and many hold only a handful.
        self.tag_classes = 1 + falling(TAG_CLASSES - 1, 2.4, 4).draw(random, TAGS)
        self.tag_classes[-TAG_CLASSES:] = np.arange(TAG_CLASSES)
        parts = words.names(random, 2 * TAGS, 2)
        self.tag_names = [f"{a}_{b}" for a, b in zip(parts[::2], parts[1::2], strict=True)]
        self._tag_fame = falling(TAGS, 0.9, 12)
        self.first_names = words.names(random, FIRST_NAMES, 2)
        self.last_names = words.names(random, LAST_NAMES, 3)
        self.languages = [name.lower() for name in words.names(random, LANGUAGES, 1)]
        self.prose = words.prose(random, 100_000)

    def interests(self, random: Generator, countries: Integers) -> Integers:
        """A tag for each: one of world fame, or else one of that country's favourites."""
        local = random.random(len(countries)) < 0.5
        ranks = self._tag_fame.draw(random, len(countries))
        return (ranks + local * (countries + 1) * (TAGS // (COUNTRIES + 1))) % TAGS

    def passions(self, random: Generator, count: int) -> Integers:
        """Tags so famous that many share each."""
        return falling(_PASSIONS, 0.9, 12).draw(random, count)

    def related(self, random: Generator, tags: Integers) -> Integers:
        """For each tag, one that tends to come up with it."""
        return (tags + 1 + skewed(random, len(tags), _RELATED, 2) * 37) % TAGS

    def tables(self) -> Iterator[tuple[str, list[list[object]]]]:
        """The rows of each static table, by the stem of its file."""
        first_continent = COUNTRIES + CITIES
        kinds = ["country"] * COUNTRIES + ["city"] * CITIES + ["continent"] * CONTINENTS
        continents = [first_continent + country % CONTINENTS for country in range(COUNTRIES)]
        parents = [*continents, *self.cities.owners.tolist(), *[""] * CONTINENTS]
        places = enumerate(zip(self.place_names, kinds, parents, strict=True))
        yield "place", [[n, name, _url(name), kind, up] for n, (name, kind, up) in places]
        seats = [*self.companies.owners.tolist(), *self._university_cities.tolist()]
        rows: list[list[object]] = []
        for n, (name, seat) in enumerate(zip(self._organisation_names, seats, strict=True)):
            kind, name = ("company", f"{name}_Works") if n < COMPANIES else ("university", name)
            rows.append([n, kind, name, _url(name), seat])
        yield "organisation", rows
        for stem, names, above in (
            ("tagclass", self.class_names, self._class_parents),
            ("tag", self.tag_names, self.tag_classes.tolist()),
        ):
            yield stem, [[n, name, _url(name), above[n]] for n, name in enumerate(names)]

    @staticmethod
    def _by_country(random: Generator, count: int, first_id: int) -> Lists:
        """At least one for each country, and more for the bigger."""
        more = Weighted(np.sqrt(_POPULATIONS)).draw(random, count - COUNTRIES)
        countries = np.sort(np.concatenate([np.arange(COUNTRIES), more]))
        return Lists.distinct(COUNTRIES, countries, first_id + np.arange(count))


@cache
def world() -> World:
    return World()


def _url(name: str) -> str:
    return SYNTHETIC_URL + name
