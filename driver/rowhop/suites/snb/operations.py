"""The 29 operations: their arguments and result fields, under the official names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from rowhop.engine.contract import Statement
from rowhop.suites.snb.arguments import (
    DATE,
    ID,
    IDS,
    INTEGER,
    MONTH,
    PAIRS,
    TEXT,
    TEXTS,
    TIME,
    Kind,
)

Entity: TypeAlias = Literal["person", "forum", "post", "comment", "message"]
COMPLEX, SHORT, INSERTS = "complex_reads", "short_reads", "inserts"
_TYPES = {
    "bigint": "Id$",
    "integer": "[cC]ount$|Score$|Year$|Latency$|Length$|^distance",
    "timestamp with time zone": "Date$",
    "date": "[bB]irthday$",
    "boolean": "^is",
    "double precision": "Weight$",
    "bigint[]": "IdsIn",
    "text[]": "s$",
    "text": "",
}
"""The name of a result's field tells its type."""


class Argument(NamedTuple):
    name: str
    kind: Kind
    refers_to: Entity | None = None


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    arguments: Sequence[Argument]
    result_fields: str = ""
    """With spaces between them."""
    one_row: bool = False
    creates: Entity | None = None
    """What the first argument is the id of, for an insert that others can depend on."""

    @property
    def category(self) -> str:
        return {"IC": COMPLEX, "IS": SHORT, "IN": INSERTS}[self.name[:2]]

    @property
    def result(self) -> list[str]:
        return self.result_fields.split()

    @property
    def result_types(self) -> list[str]:
        return [
            next(kind for kind, fields in _TYPES.items() if re.search(fields, field))
            for field in self.result
        ]

    def statement(self, sql: str) -> Statement:
        """This operation as SQL that has $1, $2 and so on for its arguments."""
        types = tuple(argument.kind.sql_type for argument in self.arguments)
        read_only = self.category != INSERTS
        return Statement(self.name, self.category, sql, types, read_only, self.one_row)


def _person(name: str = "personId") -> Argument:
    return Argument(name, ID, "person")


def _text(name: str) -> Argument:
    return Argument(name, TEXT)


_PERSON = [_person()]
_PAIR = [_person("person1Id"), _person("person2Id")]
_MESSAGE = [Argument("messageId", ID, "message")]
_WINDOW = [Argument("startDate", TIME), Argument("durationDays", INTEGER)]
_CREATED = Argument("creationDate", TIME)
_ORIGIN = [_CREATED, _text("locationIp"), _text("browserUsed")]
_BODY = [_text("content"), Argument("length", INTEGER), _person("authorPersonId")]
_FORUM = Argument("forumId", ID, "forum")
_COUNTRY = Argument("countryId", ID)
_TAGS = Argument("tagIds", IDS)
_NAMED = "personId personFirstName personLastName"
_NAMED_MESSAGES = f"{_NAMED} messageId messageContent messageCreationDate"

_ALL = [
    Operation(
        "IC1",
        [*_PERSON, _text("firstName")],
        "friendId friendLastName distanceFromPerson friendBirthday friendCreationDate friendGender"
        " friendBrowserUsed friendLocationIp friendEmails friendLanguages friendCityName"
        " friendUniversities friendCompanies",
    ),
    Operation("IC2", [*_PERSON, Argument("maxDate", TIME)], _NAMED_MESSAGES),
    Operation(
        "IC3",
        [*_PERSON, _text("countryXName"), _text("countryYName"), *_WINDOW],
        f"{_NAMED} xCount yCount count",
    ),
    Operation("IC4", [*_PERSON, *_WINDOW], "tagName postCount"),
    Operation("IC5", [*_PERSON, Argument("minDate", TIME)], "forumTitle postCount"),
    Operation("IC6", [*_PERSON, _text("tagName")], "tagName postCount"),
    Operation(
        "IC7",
        _PERSON,
        f"{_NAMED} likeCreationDate messageId messageContent minutesLatency isNew",
    ),
    Operation("IC8", _PERSON, f"{_NAMED} commentCreationDate commentId commentContent"),
    Operation("IC9", [*_PERSON, Argument("maxDate", TIME)], _NAMED_MESSAGES),
    Operation(
        "IC10",
        [*_PERSON, Argument("month", MONTH)],
        f"{_NAMED} commonInterestScore personGender personCityName",
    ),
    Operation(
        "IC11",
        [*_PERSON, _text("countryName"), Argument("workFromYear", INTEGER)],
        f"{_NAMED} organizationName organizationWorkFromYear",
    ),
    Operation("IC12", [*_PERSON, _text("tagClassName")], f"{_NAMED} tagNames replyCount"),
    Operation("IC13", _PAIR, "shortestPathLength", one_row=True),
    Operation("IC14", _PAIR, "personIdsInPath pathWeight"),
    Operation(
        "IS1",
        _PERSON,
        "firstName lastName birthday locationIp browserUsed cityId gender creationDate",
        one_row=True,
    ),
    Operation(
        "IS2",
        _PERSON,
        "messageId messageContent messageCreationDate originalPostId originalPostAuthorId"
        " originalPostAuthorFirstName originalPostAuthorLastName",
    ),
    Operation("IS3", _PERSON, "personId firstName lastName friendshipCreationDate"),
    Operation("IS4", _MESSAGE, "messageContent messageCreationDate", one_row=True),
    Operation("IS5", _MESSAGE, "personId firstName lastName", one_row=True),
    Operation(
        "IS6",
        _MESSAGE,
        "forumId forumTitle moderatorId moderatorFirstName moderatorLastName",
        one_row=True,
    ),
    Operation(
        "IS7",
        _MESSAGE,
        "commentId commentContent commentCreationDate replyAuthorId replyAuthorFirstName"
        " replyAuthorLastName isReplyAuthorKnowsOriginalMessageAuthor",
    ),
    Operation(
        "INS1",
        [
            Argument("personId", ID),
            *map(_text, ["personFirstName", "personLastName", "gender"]),
            Argument("birthday", DATE),
            *_ORIGIN,
            Argument("cityId", ID),
            Argument("languages", TEXTS),
            Argument("emails", TEXTS),
            _TAGS,
            Argument("studyAt", PAIRS),
            Argument("workAt", PAIRS),
        ],
        creates="person",
    ),
    Operation("INS2", [*_PERSON, Argument("postId", ID, "post"), _CREATED]),
    Operation("INS3", [*_PERSON, Argument("commentId", ID, "comment"), _CREATED]),
    Operation(
        "INS4",
        [
            Argument("forumId", ID),
            _text("forumTitle"),
            _CREATED,
            _person("moderatorPersonId"),
            _TAGS,
        ],
        creates="forum",
    ),
    Operation("INS5", [_FORUM, *_PERSON, Argument("joinDate", TIME)]),
    Operation(
        "INS6",
        [
            Argument("postId", ID),
            _text("imageFile"),
            *_ORIGIN,
            _text("language"),
            *_BODY,
            _FORUM,
            _COUNTRY,
            _TAGS,
        ],
        creates="post",
    ),
    Operation(
        "INS7",
        [
            Argument("commentId", ID),
            *_ORIGIN,
            *_BODY,
            _COUNTRY,
            Argument("replyToPostId", ID, "post"),
            Argument("replyToCommentId", ID, "comment"),
            _TAGS,
        ],
        creates="comment",
    ),
    Operation("INS8", [*_PAIR, _CREATED]),
]

OPERATIONS = {operation.name: operation for operation in _ALL}
ROW_LIMITS = {
    **dict.fromkeys(["IC1", "IC2", "IC3", "IC5", "IC7", "IC8", "IC9", "IC12"], 20),
    **dict.fromkeys(["IC4", "IC6", "IC10", "IC11", "IS2"], 10),
}
SHOWN_BY = {
    "INS1": ["IS1", "IC1", "IC10", "IC11"],
    "INS2": ["IC7"],
    "INS3": ["IC7"],
    "INS4": ["IS6", "IC5"],
    "INS5": ["IC5"],
    "INS6": ["IS2", "IS4", "IS5", "IS6", "IC3", "IC4", "IC6", "IC10"],
    "INS7": ["IS2", "IS4", "IS5", "IS7", "IC3", "IC8"],
    "INS8": ["IS3", "IC13"],
}
"""For each insert, reads that together return all that any read can show of it."""
NO_PARENT = -1
"""INS7's unused parent."""


def in_category(category: str) -> list[Operation]:
    return [operation for operation in _ALL if operation.category == category]
