"""The 21 reads, answered naively from the specification's words. It keeps nothing derived."""

from collections import Counter, defaultdict, deque
from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

from rowhop.suites.snb.operations import OPERATIONS
from tests.support.graph import ORGANISATIONS, PLACES, TAG_CLASSES, TAGS


class Model:
    def __init__(self, *graphs):
        self.persons, self.forums, self.messages = {}, {}, {}
        self.knows = defaultdict(dict)
        self.likes, self.joined = [], {}
        for graph in graphs:
            for name, arguments in graph.inserts:
                self._insert(name, arguments)

    def _insert(self, name, arguments):
        names = [argument.name for argument in OPERATIONS[name].arguments]
        row = SimpleNamespace(**dict(zip(names, arguments, strict=True)), id=arguments[0])
        if name == "INS1":
            self.persons[row.id] = row
        elif name in ("INS2", "INS3"):
            self.likes.append(tuple(arguments))
        elif name == "INS4":
            self.forums[row.id] = row
        elif name == "INS5":
            self.joined[row.forumId, row.personId] = row.joinDate
        elif name == "INS8":
            one, other, at = arguments
            self.knows[one][other] = self.knows[other][one] = at
        else:
            row.is_post = name == "INS6"
            parent_id = None if row.is_post else max(row.replyToPostId, row.replyToCommentId)
            row.parent = self.messages.get(parent_id)
            row.text = row.content or row.imageFile
            row.author, row.at = row.authorPersonId, row.creationDate
            self.messages[row.id] = row

    def answer(self, name, arguments):
        return getattr(self, name.lower())(*arguments)

    def _distances(self, start):
        found, queue = {start: 0}, deque([start])
        while queue:
            here = queue.popleft()
            for friend in self.knows[here].keys() - found.keys():
                found[friend] = found[here] + 1
                queue.append(friend)
        return found

    def _at(self, start, *distances):
        return {person for person, d in self._distances(start).items() if d in distances}

    def _named(self, id):
        return id, self.persons[id].personFirstName, self.persons[id].personLastName

    def _by(self, authors):
        return [m for m in self.messages.values() if m.author in authors]

    def _posts(self, authors):
        return [m for m in self._by(authors) if m.is_post]

    def _root(self, message):
        return message if message.is_post else self._root(message.parent)

    def _newest(self, messages):
        return sorted(messages, key=lambda m: (-m.at.timestamp(), m.id))

    def _top_tags(self, tags):
        counts = Counter(TAGS[tag][0] for tag in tags)
        return sorted(counts.items(), key=lambda row: (-row[1], row[0]))[:10]

    def ic1(self, start, first_name):
        def described(pairs):
            places = {id: PLACES[ORGANISATIONS[id][2]][0] for id, _ in pairs}
            return [[ORGANISATIONS[id][0], str(year), places[id]] for id, year in sorted(pairs)]

        found = sorted(
            (distance, p.personLastName, id)
            for id, distance in self._distances(start).items()
            if 1 <= distance <= 3 and (p := self.persons[id]).personFirstName == first_name
        )
        return [
            (
                *(id, last, distance, p.birthday, p.creationDate, p.gender, p.browserUsed),
                *(p.locationIp, sorted(p.emails), sorted(p.languages), PLACES[p.cityId][0]),
                *(described(p.studyAt), described(p.workAt)),
            )
            for distance, last, id in found[:20]
            for p in [self.persons[id]]
        ]

    def ic2(self, start, max_date):
        found = self._newest(m for m in self._by(self._at(start, 1)) if m.at <= max_date)
        return [(*self._named(m.author), m.id, m.text, m.at) for m in found[:20]]

    def ic3(self, start, x, y, start_date, days):
        rows = []
        for id in self._at(start, 1, 2):
            home = PLACES[PLACES[self.persons[id].cityId][2]][0]
            window = [
                m for m in self._by({id}) if start_date <= m.at < start_date + timedelta(days)
            ]
            in_x, in_y = (sum(PLACES[m.countryId][0] == c for m in window) for c in (x, y))
            if home not in (x, y) and in_x and in_y:
                rows.append((*self._named(id), in_x, in_y, in_x + in_y))
        return sorted(rows, key=lambda row: (-row[5], row[0]))[:20]

    def ic4(self, start, start_date, days):
        posts = self._posts(self._at(start, 1))
        old = {tag for p in posts if p.at < start_date for tag in p.tagIds}
        window = [p for p in posts if start_date <= p.at < start_date + timedelta(days)]
        return self._top_tags(tag for p in window for tag in p.tagIds if tag not in old)

    def ic5(self, start, min_date):
        near, newcomers = self._at(start, 1, 2), defaultdict(set)
        for (forum, person), at in self.joined.items():
            if person in near and at > min_date:
                newcomers[forum].add(person)
        counts = {f: sum(p.forumId == f for p in self._posts(who)) for f, who in newcomers.items()}
        ranked = sorted(counts, key=lambda forum: (-counts[forum], forum))
        return [(self.forums[forum].forumTitle, counts[forum]) for forum in ranked[:20]]

    def ic6(self, start, tag_name):
        [given] = [id for id, (name, _) in TAGS.items() if name == tag_name]
        posts = [p for p in self._posts(self._at(start, 1, 2)) if given in p.tagIds]
        return self._top_tags(tag for p in posts for tag in p.tagIds if tag != given)

    def ic7(self, start):
        likes = [like for like in self.likes if self.messages[like[1]].author == start]
        rows = []
        for liker in {like[0] for like in likes}:
            at = max(at for person, _, at in likes if person == liker)
            m = self.messages[min(id for person, id, t in likes if (person, t) == (liker, at))]
            minutes = (at - m.at) // timedelta(minutes=1)
            rows.append(
                (*self._named(liker), at, m.id, m.text, minutes, liker not in self.knows[start])
            )
        return sorted(rows, key=lambda row: (-row[3].timestamp(), row[0]))[:20]

    def ic8(self, start):
        replies = (m for m in self.messages.values() if m.parent and m.parent.author == start)
        return [(*self._named(m.author), m.at, m.id, m.text) for m in self._newest(replies)[:20]]

    def ic9(self, start, max_date):
        found = self._newest(m for m in self._by(self._at(start, 1, 2)) if m.at < max_date)
        return [(*self._named(m.author), m.id, m.text, m.at) for m in found[:20]]

    def ic10(self, start, month):
        interests, rows = set(self.persons[start].tagIds), []
        for id in self._at(start, 2):
            p = self.persons[id]
            born = p.birthday
            if (born.month == month and born.day >= 21) or (
                born.month == month % 12 + 1 and born.day <= 21
            ):
                score = sum(1 if interests & set(m.tagIds) else -1 for m in self._posts({id}))
                rows.append((*self._named(id), score, p.gender, PLACES[p.cityId][0]))
        return sorted(rows, key=lambda row: (-row[3], row[0]))[:10]

    def ic11(self, start, country, year):
        rows = [
            (*self._named(id), ORGANISATIONS[company][0], since)
            for id in self._at(start, 1, 2)
            for company, since in self.persons[id].workAt
            if since < year and PLACES[ORGANISATIONS[company][2]][0] == country
        ]
        rows.sort(key=lambda row: row[3], reverse=True)
        return sorted(rows, key=lambda row: (row[4], row[0]))[:10]

    def ic12(self, start, class_name):
        def within(id):
            return id is not None and (
                TAG_CLASSES[id][0] == class_name or within(TAG_CLASSES[id][1])
            )

        rows = []
        for friend in self._at(start, 1):
            posts = [m.parent for m in self._by({friend}) if m.parent and m.parent.is_post]
            matches = [tags for p in posts if (tags := {t for t in p.tagIds if within(TAGS[t][1])})]
            if matches:
                names = [TAGS[tag][0] for tag in sorted(set().union(*matches))]
                rows.append((*self._named(friend), names, len(matches)))
        return sorted(rows, key=lambda row: (-row[4], row[0]))[:20]

    def ic13(self, one, other):
        return [(self._distances(one).get(other, -1),)]

    def ic14(self, one, other):
        left = self._distances(other)
        paths = [[one]] if one in left else []
        while paths and paths[0][-1] != other:
            paths = [[*p, f] for p in paths for f in self.knows[p[-1]] if left[f] < left[p[-1]]]
        weights = Counter()
        for m in self.messages.values():
            if m.parent:
                weights[frozenset([m.author, m.parent.author])] += 1 if m.parent.is_post else 0.5
        rows = [(p, sum(weights[frozenset(edge)] for edge in pairwise(p))) for p in paths]
        return sorted(rows, key=lambda row: (-row[1], row[0]))

    def is1(self, id):
        p = self.persons[id]
        rest = (p.birthday, p.locationIp, p.browserUsed, p.cityId, p.gender, p.creationDate)
        return [(*self._named(id)[1:], *rest)]

    def is2(self, id):
        return [
            (m.id, m.text, m.at, self._root(m).id, *self._named(self._root(m).author))
            for m in self._newest(self._by({id}))[:10]
        ]

    def is3(self, id):
        rows = [(*self._named(friend), at) for friend, at in self.knows[id].items()]
        return sorted(rows, key=lambda row: (-row[3].timestamp(), row[0]))

    def is4(self, id):
        return [(self.messages[id].text, self.messages[id].at)]

    def is5(self, id):
        return [self._named(self.messages[id].author)]

    def is6(self, id):
        forum = self.forums[self._root(self.messages[id]).forumId]
        return [(forum.id, forum.forumTitle, *self._named(forum.moderatorPersonId))]

    def is7(self, id):
        original = self.messages[id]
        rows = [
            (m.id, m.text, m.at, *self._named(m.author), m.author in self.knows[original.author])
            for m in self.messages.values()
            if m.parent is original
        ]
        return sorted(rows, key=lambda row: (-row[2].timestamp(), row[3], row[0]))
