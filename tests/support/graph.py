"""Small social networks for tests. A graph is a list of inserts, which can be written as Datagen's
tables, as update streams, or given to the naive model."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from random import Random

from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core.fields import epoch_ms
from rowhop_loader.snb.shapes import SERIALIZERS

# id: (name, type, parent). A continent shares its name with a country, as in the real data.
PLACES = {
    0: ("Australia", "continent", None),
    1: ("Australia", "country", 0),
    2: ("Peru", "country", 0),
    3: ("Chad", "country", 0),
    4: ("Nepal", "country", 0),
    11: ("Perth", "city", 1),
    12: ("Lima", "city", 2),
    13: ("Abéché", "city", 3),
    14: ("Pokhara", "city", 4),
}
COUNTRIES, CITIES = [1, 2, 3, 4], [11, 12, 13, 14]
# Names whose binary order differs from any language's.
WORDS = ["apple", "Zebra", "Émile", "_under", "Apple", "zoo", "a_b", "ab", "O'Hara", "Ω"]
ORGANISATIONS = {
    **{n: (f"{WORDS[n]}_U", "university", CITIES[n % 4]) for n in range(4)},
    **{10 + n: (f"{WORDS[n % 10]}_Co", "company", COUNTRIES[n % 2]) for n in range(12)},
}
# 2 and 66 share a bit of the class mask.
TAG_CLASSES = {
    0: ("Thing", None),
    1: ("Agent", 0),
    2: ("Artist", 1),
    3: ("Singer", 2),
    63: ("Place", 0),
    66: ("Country", 63),
}
TAGS = {n: (f"{WORDS[n % 10]}{n // 10}", list(TAG_CLASSES)[n % 6]) for n in range(30)}
START = datetime(2010, 1, 1, tzinfo=UTC)


def day(number, milliseconds=0):
    return START + timedelta(days=number, milliseconds=milliseconds)


class Graph:
    """Each method appends one insert as (operation name, arguments)."""

    def __init__(self, inserts=()):
        self.inserts = list(inserts)

    def _add(self, name, *arguments):
        self.inserts.append((name, list(arguments)))
        return self

    def person(self, id, first="Ann", last="Lee", *, born=date(1990, 1, 1), at=START, **more):
        sets = [more.get(key, []) for key in ("languages", "emails", "tags", "studies", "jobs")]
        city = more.get("city", 11)
        return self._add("INS1", id, first, last, "female", born, at, "::1", "Opera", city, *sets)

    def persons(self, *ids):
        for id in ids:
            self.person(id)
        return self

    def like_post(self, person, post, at):
        return self._add("INS2", person, post, at)

    def like_comment(self, person, comment, at):
        return self._add("INS3", person, comment, at)

    def forum(self, id, moderator, title=None, *, at=START, tags=()):
        return self._add("INS4", id, title or f"Forum {id}", at, moderator, list(tags))

    def member(self, forum, person, at):
        return self._add("INS5", forum, person, at)

    def post(self, id, author, forum, at, *, tags=(), text="text ", country=1):
        image, language = ("", "en") if text else (f"photo{id}.jpg", "")
        body = (text, len(text), author, forum, country, list(tags))
        return self._add("INS6", id, image, at, "::1", "Opera", language, *body)

    def comment(self, id, author, at, *, post=-1, comment=-1, tags=(), text="ok", country=1):
        body = (text, len(text), author, country, post, comment, list(tags))
        return self._add("INS7", id, at, "::1", "Opera", *body)

    def friends(self, one, other, at=START):
        return self._add("INS8", one, other, at)

    def write(self, folder):
        """As CsvMergeForeign with string dates."""
        rows = defaultdict(list)
        rows["place"] = [(i, n, "url", t, p) for i, (n, t, p) in PLACES.items()]
        rows["organisation"] = [(i, t, n, "url", p) for i, (n, t, p) in ORGANISATIONS.items()]
        rows["tagclass"] = [(i, n, "url", p) for i, (n, p) in TAG_CLASSES.items()]
        rows["tag"] = [(i, n, "url", c) for i, (n, c) in TAGS.items()]
        for name, arguments in self.inserts:
            for stem, row in _table_rows(name, arguments):
                rows[stem].append(row)
        for stem, shape in SERIALIZERS[1].shapes().items():
            kind = "static" if stem in ("place", "organisation", "tagclass", "tag") else "dynamic"
            lines = ["|".join(map(_table_field, row)) for row in [shape.headers, *rows[stem]]]
            write_lines(folder / kind / f"{stem}_0_0.csv", lines)
        return folder

    def write_streams(self, folder, files=1, interleave_ms=1000):
        """Deals the lines out in turn, so that parents and children land in different files."""
        streams = defaultdict(list)
        for number, (name, arguments) in enumerate(self.inserts):
            when = epoch_ms(next(a for a in arguments if isinstance(a, datetime)))
            line = "|".join([str(when), "0", name[3:], *map(_stream_field, arguments)])
            kind = "person" if name == "INS1" else "forum"
            streams[f"updateStream_0_{number % files}_{kind}.csv"].append(line)
        for name, lines in streams.items():
            write_lines(folder / name, lines)
        setting = f"ldbc.snb.interactive.update_interleave:{interleave_ms}"
        (folder / "updateStream.properties").write_text(setting)
        return folder


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def _table_rows(name, a):
    if name == "INS1":
        yield "person", a[:9]
        yield from (("person_speaks_language", (a[0], value)) for value in a[9])
        yield from (("person_email_emailaddress", (a[0], value)) for value in a[10])
        yield from (("person_hasInterest_tag", (a[0], tag)) for tag in a[11])
        yield from (("person_studyAt_organisation", (a[0], *pair)) for pair in a[12])
        yield from (("person_workAt_organisation", (a[0], *pair)) for pair in a[13])
    elif name in ("INS4", "INS6", "INS7"):
        stem = {"INS4": "forum", "INS6": "post", "INS7": "comment"}[name]
        yield stem, [None if value == -1 else value for value in a[:-1]]
        yield from ((f"{stem}_hasTag_tag", (a[0], tag)) for tag in a[-1])
    else:
        stems = {
            "INS2": "person_likes_post",
            "INS3": "person_likes_comment",
            "INS5": "forum_hasMember_person",
            "INS8": "person_knows_person",
        }
        yield stems[name], a


def _table_field(value):
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "+0000")
    return "" if value is None else str(value)


def _stream_field(value):
    if isinstance(value, list):
        return ";".join(",".join(map(str, v)) if isinstance(v, list) else str(v) for v in value)
    return str(epoch_ms(value) if isinstance(value, date) else value)


class Growth:
    """Grows a random network. Later inserts often refer to the very latest rows."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.persons, self.forums, self.posts, self.comments = [], [], [], []
        self._ids = iter(self.random.sample(range(10**6), 200_000))
        self._pairs = set()

    def grow(self, times, persons=0):
        """One insert at each of the times, after so many persons."""
        graph = Graph()
        kinds = [self._person, self._forum, self._post, self._comment, self._edge]
        for number, at in enumerate(times):
            weights = [1, 2, 20, 25, 52] if number >= persons else [1, 0, 0, 0, 0]
            self.random.choices(kinds, weights)[0](graph, at)
        return graph

    def read_arguments(self, name, span_days):
        r, person = self.random, self.random.choice(self.persons)
        when, country = day(r.randrange(span_days)), lambda: PLACES[r.choice(COUNTRIES)][0]
        if name in ("IS4", "IS5", "IS6", "IS7"):
            return [r.choice(self.posts + self.comments)]
        rest = {
            "IC1": [r.choice(WORDS[:2])],
            "IC3": [country(), country(), when, r.randrange(span_days)],
            "IC4": [day(r.randrange(span_days // 8)), r.randrange(span_days)],
            "IC6": [TAGS[r.randrange(30)][0]],
            "IC10": [r.choice([1, 2, 11, 12])],
            "IC11": [country(), r.randrange(2000, 2006)],
            "IC12": [r.choice(list(TAG_CLASSES.values()))[0]],
            **{n: [when] for n in ("IC2", "IC5", "IC9")},
            **{n: [r.choice(self.persons)] for n in ("IC13", "IC14")},
        }
        return [person, *rest.get(name, [])]

    def write_parameters(self, folder, span_days, rows=5):
        for number in range(1, 15):
            order = (0, 3, 4, 1, 2) if number == 3 else None
            header = [argument.name for argument in OPERATIONS[f"IC{number}"].arguments]
            table = [header, *(self.read_arguments(f"IC{number}", span_days) for _ in range(rows))]
            lines = ["|".join(_stream_field(r[i]) for i in order or range(len(r))) for r in table]
            write_lines(folder / f"interactive_{number}_param.txt", lines)
        return folder

    def _pick(self, ids):
        return self.random.choice(ids[-2:] if self.random.random() < 0.3 else ids)

    def _tags(self):
        return self.random.sample(list(TAGS), self.random.choice([0, 1, 2, 5]))

    def _new(self, ids):
        ids.append(next(self._ids))
        return ids[-1]

    def _person(self, graph, at):
        r = self.random
        graph.person(
            self._new(self.persons),
            r.choice(WORDS[:2]),
            r.choice(WORDS),
            born=date(1990, r.choice([1, 2, 12]), r.choice([1, 20, 21, 22, 28])),
            at=at,
            city=r.choice(CITIES),
            languages=r.sample(["en", "es", "ne"], r.randrange(3)),
            emails=[f"{w}@example.org" for w in r.sample(WORDS, r.randrange(3))],
            tags=self._tags(),
            studies=[[o, 2000] for o in r.sample(range(4), r.randrange(2))],
            jobs=[[o, r.randrange(2000, 2004)] for o in r.sample(range(10, 22), r.randrange(4))],
        )

    def _forum(self, graph, at):
        title = self.random.choice(WORDS)
        graph.forum(
            self._new(self.forums), self._pick(self.persons), title, at=at, tags=self._tags()
        )

    def _text(self):
        return self.random.choice(["ok ", 'a "quote', "back\\slash\\", "\\.", "naïve; too, yes"])

    def _post(self, graph, at):
        if not self.forums:
            return self._forum(graph, at)
        r, where = self.random, (self._pick(self.persons), self._pick(self.forums))
        text = self._text() if r.random() < 0.7 else ""
        more = {"tags": self._tags() if text else [], "text": text, "country": r.choice(COUNTRIES)}
        return graph.post(self._new(self.posts), *where, at, **more)

    def _comment(self, graph, at):
        if not self.posts:
            return self._post(graph, at)
        r = self.random
        to_comment = self.comments and r.random() < 0.5
        more = (
            {"comment": self._pick(self.comments)}
            if to_comment
            else {"post": self._pick(self.posts)}
        )
        more |= {"tags": self._tags(), "text": self._text(), "country": r.choice(COUNTRIES)}
        return graph.comment(self._new(self.comments), self._pick(self.persons), at, **more)

    def _edge(self, graph, at):
        choices = [
            (graph.like_post, self.posts),
            (graph.like_comment, self.comments),
            (lambda person, forum, at: graph.member(forum, person, at), self.forums),
            (graph.friends, self.persons),
        ]
        add, targets = self.random.choices(choices, [3, 3, 5, 2])[0]
        if targets:
            pair = self._pick(self.persons), self._pick(targets)
            if pair[0] != pair[1] and frozenset(pair) not in self._pairs:
                self._pairs.add(frozenset(pair))
                add(*pair, at)
