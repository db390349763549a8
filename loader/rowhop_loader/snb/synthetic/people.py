"""What every process must know of every person, as arrays that they share through files."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from rowhop_core.distributions import Integers, below, generator
from rowhop_loader.snb.synthetic import clock
from rowhop_loader.snb.synthetic.draws import Weighted, falling, skewed
from rowhop_loader.snb.synthetic.world import FIRST_NAMES, LAST_NAMES, world

NONE = -1
_BROWSER_SHARES = np.array([0.37, 0.28, 0.25, 0.06, 0.04])


@dataclass(frozen=True)
class People:
    """A person is a position in these."""

    id: Integers
    joined: Integers
    country: Integers
    first_name: Integers
    last_name: Integers
    browser: Integers
    passion: Integers
    """The tag that draws a person to others."""
    university: Integers
    class_year: Integers
    company: Integers
    work_from: Integers
    """Of the first job."""

    def __len__(self) -> int:
        return len(self.id)

    def save(self, folder: Path) -> None:
        for field in fields(self):
            np.save(folder / f"{field.name}.npy", getattr(self, field.name))

    @staticmethod
    def open(folder: Path) -> "People":
        names = [field.name for field in fields(People)]
        return People(*(np.asarray(np.load(folder / f"{name}.npy", "r")) for name in names))


def draw(seed: int, count: int) -> People:
    random, known = generator(seed, 1), world()
    # One in each equal stretch of time, so that the tables hold nine tenths at every size.
    turn = np.argsort(random.random(count)) + random.random(count)
    joined = clock.START + (turn / count * (clock.END - clock.START)).astype(np.int64)
    country = known.population.draw(random, count)

    def name(choices: int, shared: float) -> Integers:
        rank = falling(choices, 1.35, 2.5).draw(random, count)
        return (rank + (random.random(count) > shared) * (country + 1) * 23) % choices

    campuses = known.universities
    campus = (campuses.sizes[country] * random.random(count) ** 6).astype(np.int64)
    university = campuses.items[campuses.starts[country] + campus]
    class_year = 1999 + below(random, count, 14)
    company = known.companies.one_of(random, country)
    return People(
        id=clock.ids(joined, np.arange(count)),
        joined=joined,
        country=country,
        first_name=name(FIRST_NAMES, shared=0.15),
        last_name=name(LAST_NAMES, shared=0.05),
        browser=Weighted(_BROWSER_SHARES).draw(random, count),
        passion=known.passions(random, count),
        university=np.where(random.random(count) < 0.8, university, NONE),
        class_year=class_year,
        company=np.where(random.random(count) < 0.8, company, NONE),
        work_from=class_year + skewed(random, count, 3, 1),
    )
