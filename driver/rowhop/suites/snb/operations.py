"""The 29 operations: their routines, arguments and result fields, under the official names."""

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


class Argument(NamedTuple):
    name: str
    kind: Kind
    refers_to: Entity | None = None


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    statement: Statement
    arguments: tuple[Argument, ...]
    result: tuple[str, ...] = ()
    creates: Entity | None = None
    """What the first argument is the id of, for an insert that others can depend on."""


def _operation(
    routine: str,
    arguments: list[Argument],
    result: str = "",
    *,
    one_row: bool = False,
    creates: Entity | None = None,
) -> Operation:
    name = routine.partition("_")[0].upper()
    category = {"IC": COMPLEX, "IS": SHORT, "IN": INSERTS}[name[:2]]
    places = ", ".join(f"${number + 1}" for number in range(len(arguments)))
    verb = "CALL" if category == INSERTS else "SELECT * FROM"
    types = tuple(argument.kind.sql_type for argument in arguments)
    statement = Statement(
        name, category, f"{verb} snb.{routine}({places})", types, category != INSERTS, one_row
    )
    return Operation(name, statement, tuple(arguments), tuple(result.split()), creates)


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
    _operation(
        "ic1_friends_by_name",
        [*_PERSON, _text("firstName")],
        "friendId friendLastName distanceFromPerson friendBirthday friendCreationDate friendGender"
        " friendBrowserUsed friendLocationIp friendEmails friendLanguages friendCityName"
        " friendUniversities friendCompanies",
    ),
    _operation("ic2_friend_messages", [*_PERSON, Argument("maxDate", TIME)], _NAMED_MESSAGES),
    _operation(
        "ic3_visitors",
        [*_PERSON, _text("countryXName"), _text("countryYName"), *_WINDOW],
        f"{_NAMED} xCount yCount count",
    ),
    _operation("ic4_new_topics", [*_PERSON, *_WINDOW], "tagName postCount"),
    _operation("ic5_new_groups", [*_PERSON, Argument("minDate", TIME)], "forumTitle postCount"),
    _operation("ic6_related_tags", [*_PERSON, _text("tagName")], "tagName postCount"),
    _operation(
        "ic7_recent_likers",
        _PERSON,
        f"{_NAMED} likeCreationDate messageId messageContent minutesLatency isNew",
    ),
    _operation(
        "ic8_recent_replies", _PERSON, f"{_NAMED} commentCreationDate commentId commentContent"
    ),
    _operation("ic9_nearby_messages", [*_PERSON, Argument("maxDate", TIME)], _NAMED_MESSAGES),
    _operation(
        "ic10_friend_suggestions",
        [*_PERSON, Argument("month", MONTH)],
        f"{_NAMED} commonInterestScore personGender personCityName",
    ),
    _operation(
        "ic11_job_referrals",
        [*_PERSON, _text("countryName"), Argument("workFromYear", INTEGER)],
        f"{_NAMED} organizationName organizationWorkFromYear",
    ),
    _operation("ic12_experts", [*_PERSON, _text("tagClassName")], f"{_NAMED} tagNames replyCount"),
    _operation("ic13_shortest_path", _PAIR, "shortestPathLength", one_row=True),
    _operation("ic14_weighted_paths", _PAIR, "personIdsInPath pathWeight"),
    _operation(
        "is1_profile",
        _PERSON,
        "firstName lastName birthday locationIp browserUsed cityId gender creationDate",
        one_row=True,
    ),
    _operation(
        "is2_recent_messages",
        _PERSON,
        "messageId messageContent messageCreationDate originalPostId originalPostAuthorId"
        " originalPostAuthorFirstName originalPostAuthorLastName",
    ),
    _operation("is3_friends", _PERSON, "personId firstName lastName friendshipCreationDate"),
    _operation("is4_message", _MESSAGE, "messageContent messageCreationDate", one_row=True),
    _operation("is5_message_creator", _MESSAGE, "personId firstName lastName", one_row=True),
    _operation(
        "is6_message_forum",
        _MESSAGE,
        "forumId forumTitle moderatorId moderatorFirstName moderatorLastName",
        one_row=True,
    ),
    _operation(
        "is7_replies",
        _MESSAGE,
        "commentId commentContent commentCreationDate replyAuthorId replyAuthorFirstName"
        " replyAuthorLastName isReplyAuthorKnowsOriginalMessageAuthor",
    ),
    _operation(
        "ins1_add_person",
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
    _operation("ins2_like_post", [*_PERSON, Argument("postId", ID, "post"), _CREATED]),
    _operation("ins3_like_comment", [*_PERSON, Argument("commentId", ID, "comment"), _CREATED]),
    _operation(
        "ins4_add_forum",
        [
            Argument("forumId", ID),
            _text("forumTitle"),
            _CREATED,
            _person("moderatorPersonId"),
            _TAGS,
        ],
        creates="forum",
    ),
    _operation("ins5_add_member", [_FORUM, *_PERSON, Argument("joinDate", TIME)]),
    _operation(
        "ins6_add_post",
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
    _operation(
        "ins7_add_comment",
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
    _operation("ins8_add_friendship", [*_PAIR, _CREATED]),
]

OPERATIONS = {operation.name: operation for operation in _ALL}
NO_PARENT = -1
"""INS7's unused parent."""


def in_category(category: str) -> list[Operation]:
    return [operation for operation in _ALL if operation.statement.category == category]
