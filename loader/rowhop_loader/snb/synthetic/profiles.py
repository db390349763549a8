"""Writes the persons of a block: their profiles, interests, studies, jobs and friendships."""

import numpy as np
from numpy.random import Generator

from rowhop_core.distributions import Integers, below
from rowhop_loader.snb.synthetic import words
from rowhop_loader.snb.synthetic.draws import Lists, skewed, some_of, spread
from rowhop_loader.snb.synthetic.friendships import Friendships
from rowhop_loader.snb.synthetic.lines import (
    PERSON_EVENT,
    Column,
    Lines,
    listed,
    moments,
    strings,
    tag_lists,
)
from rowhop_loader.snb.synthetic.people import NONE, People
from rowhop_loader.snb.synthetic.world import LANGUAGES, world

_FIRST_BIRTHDAY = 3_652  # 1980-01-01, in days.


def addresses(persons: Integers, countries: Integers) -> Column:
    """An IP address for each person in each country."""
    pairs, where = np.unique(persons << 8 | countries, return_inverse=True)
    spelt = (
        f"{11 + pair % 256}.{pair * 7 >> 8 & 255}.{pair >> 16 & 255}.{pair >> 8 & 255}"
        for pair in pairs.tolist()
    )
    return strings(spelt)[where]


def languages_of(countries: Integers) -> Column:
    return strings(world().languages)[1 + countries % (LANGUAGES - 1)]


def write(
    lines: Lines, random: Generator, people: People, persons: Integers, interests: Lists
) -> None:
    known, count = world(), len(persons)
    id_, joined, country = people.id[persons], people.joined[persons], people.country[persons]
    first_name = strings(known.first_names)[people.first_name[persons]]
    profile = [
        id_,
        first_name,
        strings(known.last_names)[people.last_name[persons]],
        strings(["female", "male"])[people.first_name[persons] % 2],
        (_FIRST_BIRTHDAY + below(random, count, 3_653)).astype("datetime64[D]"),
        moments(joined),
        addresses(persons, country),
        strings(words.BROWSERS)[people.browser[persons]],
        known.cities.one_of(random, country),
    ]
    lines.table("person", joined, *profile)

    def attribute(stem: str, owner: Integers, *values: Column) -> Column:
        lines.table(f"person_{stem}", joined[owner], id_[owner], *values)
        return listed(count, owner, (",".join(map(str, row)) for row in zip(*values, strict=True)))

    speaker, place = spread(1 + below(random, count, 3))
    # Their own language, the common one, and that of the next country.
    spoken = np.where(place == 1, known.languages[0], languages_of(country[speaker] + place))
    sizes = np.full(count, len(words.MAIL_HOSTS))
    writer, host = some_of(random, 1 + skewed(random, count, 5, 2), sizes)
    emails = first_name[writer] + strings(
        f"{number}@{words.MAIL_HOSTS[at]}" for number, at in zip(id_[writer], host, strict=True)
    )
    student = np.flatnonzero(people.university[persons] != NONE)
    studies = people.university[persons[student]], people.class_year[persons[student]]
    attribute("hasInterest_tag", interests.owners, interests.items)
    lines.events(
        PERSON_EVENT,
        joined,
        np.zeros(count, dtype=np.int64),
        *profile,
        attribute("speaks_language", speaker, spoken),
        attribute("email_emailaddress", writer, emails),
        tag_lists(interests, joined),
        attribute("studyAt_organisation", student, *studies),
        attribute("workAt_organisation", *_jobs(random, people, persons)),
    )


def write_friendships(
    lines: Lines, people: People, friendships: Friendships, persons: Integers
) -> None:
    owner, friend, since = friendships.of(persons)
    once = people.id[persons[owner]] < people.id[friend]
    one, other, since = persons[owner[once]], friend[once], since[once]
    columns = people.id[one], people.id[other], moments(since)
    lines.table("person_knows_person", since, *columns)
    lines.events(8, since, np.maximum(people.joined[one], people.joined[other]), *columns)


def _jobs(
    random: Generator, people: People, persons: Integers
) -> tuple[Integers, Integers, Integers]:
    """Each job's holder, company and first year. Later ones are abroad now and then."""
    employed = people.company[persons] != NONE
    owner, place = spread(employed * (1 + below(random, len(persons), 5)))
    person, count = persons[owner], len(owner)
    abroad = world().population.draw(random, count)
    country = np.where(random.random(count) < 0.05, abroad, people.country[person])
    company = np.where(place, world().companies.one_of(random, country), people.company[person])
    _, once = np.unique(owner << 32 | company, return_index=True)
    return owner[once], company[once], (people.work_from[person] + (place + 1) // 2)[once]
