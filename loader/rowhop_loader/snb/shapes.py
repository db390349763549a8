"""The files that Datagen's four CSV serializers write, and the columns of each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from rowhop_core import fields

Kind: TypeAlias = Literal["bigint", "integer", "text", "time", "date"]

_PARSERS: dict[Kind, Callable[[str], object]] = {
    "bigint": fields.bigint,
    "integer": fields.integer,
    "text": fields.string,
    "time": fields.instant,
    "date": fields.day,
}


@dataclass(frozen=True)
class Column:
    header: str
    name: str
    kind: Kind = "text"
    refers_to: str | None = None
    optional: bool = False

    def parse(self, text: str) -> object:
        return None if self.optional and not text else _PARSERS[self.kind](text)


@dataclass(frozen=True)
class Link:
    """A many-to-one edge: a column for the MergeForeign serializers, a file for the others."""

    column: Column
    stem: str
    owner_first: bool
    """Whether the file's first column is the row that has the edge."""


@dataclass(frozen=True)
class Shape:
    stem: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    """Columns that no two rows may share. Without a key, a repeated row counts once."""
    links: tuple[Link, ...] = ()
    """Many-to-one edges that are not among `columns`."""

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(column.header for column in self.columns)


@dataclass(frozen=True)
class Serializer:
    name: str
    merged: bool
    composite: bool
    unmerged: tuple[str, ...] = ()
    """The tables whose edges have files of their own all the same."""

    def shapes(self) -> dict[str, Shape]:
        """Every file that this serializer writes, by stem."""
        shapes = [*_EDGES, *(() if self.composite else _PERSON_SETS)]
        for entity in _ENTITIES:
            if self.merged and entity.stem not in self.unmerged:
                columns = entity.columns + tuple(link.column for link in entity.links)
                entity = replace(entity, columns=columns, links=())
            if self.composite and entity.stem == "person":
                entity = replace(entity, columns=entity.columns + _PERSON_LISTS)
            shapes += [entity, *(_link_file(entity, link) for link in entity.links)]
        return {shape.stem: shape for shape in shapes}


SERIALIZERS = (
    Serializer("CsvBasic", merged=False, composite=False),
    Serializer("CsvMergeForeign", merged=True, composite=False),
    Serializer("CsvComposite", merged=False, composite=True),
    Serializer("CsvCompositeMergeForeign", merged=True, composite=True),
)

OLDER_MERGE_FOREIGN = replace(SERIALIZERS[1], unmerged=("tag", "tagclass"))
"""As Datagen wrote it before its release 0.2.8."""
OPTIONAL = {"person_email_emailaddress": "e-mail addresses", "person_speaks_language": "languages"}
"""The files that conversions tend to leave out, and what each holds."""

_TITLES = {"tagclass": "TagClass"}


def _id_of(entity: str, name: str | None = None) -> Column:
    header = f"{_TITLES.get(entity, entity.capitalize())}.id"
    return Column(header, name or f"{entity}_id", "bigint", refers_to=entity)


def _link(
    header: str, name: str, stem: str, *, optional: bool = False, owner_first: bool = True
) -> Link:
    first, _, second = stem.split("_")
    target = second if owner_first else first
    return Link(Column(header, name, "bigint", target, optional), stem, owner_first)


def _link_file(entity: Shape, link: Link) -> Shape:
    assert link.column.refers_to
    ends = (_id_of(entity.stem, "owner_id"), _id_of(link.column.refers_to, "target_id"))
    return Shape(link.stem, ends if link.owner_first else ends[::-1], ("owner_id",))


def _edge(stem: str, *more: Column, unique: bool = False) -> Shape:
    first, _, second = stem.split("_")
    ends = (_id_of(first), _id_of(second, "friend_id" if first == second else None))
    return Shape(stem, ends + more, tuple(end.name for end in ends) if unique else ())


_ID = Column("id", "id", "bigint")
_NAME = Column("name", "name")
_URL = Column("url", "url")
_TYPE = Column("type", "type")
_CREATED = Column("creationDate", "created_at", "time")
_ORIGIN = (_CREATED, Column("locationIP", "location_ip"), Column("browserUsed", "browser_used"))
_CONTENT = (Column("content", "content", optional=True), Column("length", "length", "integer"))
_PERSON_LISTS = (Column("language", "languages"), Column("email", "emails"))

_ENTITIES = tuple(
    Shape(stem, (_ID, *columns), ("id",), links)
    for stem, columns, links in (
        (
            "place",
            (_NAME, _URL, _TYPE),
            (_link("isPartOf", "parent_id", "place_isPartOf_place", optional=True),),
        ),
        (
            "organisation",
            (_TYPE, _NAME, _URL),
            (_link("place", "place_id", "organisation_isLocatedIn_place"),),
        ),
        (
            "tagclass",
            (_NAME, _URL),
            (_link("isSubclassOf", "parent_id", "tagclass_isSubclassOf_tagclass", optional=True),),
        ),
        ("tag", (_NAME, _URL), (_link("hasType", "class_id", "tag_hasType_tagclass"),)),
        (
            "person",
            (
                Column("firstName", "first_name"),
                Column("lastName", "last_name"),
                Column("gender", "gender"),
                Column("birthday", "birthday", "date"),
                *_ORIGIN,
            ),
            (_link("place", "city_id", "person_isLocatedIn_place"),),
        ),
        (
            "forum",
            (Column("title", "title"), _CREATED),
            (_link("moderator", "moderator_id", "forum_hasModerator_person"),),
        ),
        (
            "post",
            (
                Column("imageFile", "image_file", optional=True),
                *_ORIGIN,
                Column("language", "language", optional=True),
                *_CONTENT,
            ),
            (
                _link("creator", "creator_id", "post_hasCreator_person"),
                _link("Forum.id", "forum_id", "forum_containerOf_post", owner_first=False),
                _link("place", "country_id", "post_isLocatedIn_place"),
            ),
        ),
        (
            "comment",
            (*_ORIGIN, *_CONTENT),
            (
                _link("creator", "creator_id", "comment_hasCreator_person"),
                _link("place", "country_id", "comment_isLocatedIn_place"),
                _link("replyOfPost", "post_id", "comment_replyOf_post", optional=True),
                _link("replyOfComment", "comment_id", "comment_replyOf_comment", optional=True),
            ),
        ),
    )
)

_EDGES = (
    _edge("comment_hasTag_tag"),
    _edge("post_hasTag_tag"),
    _edge("forum_hasTag_tag"),
    _edge("person_hasInterest_tag"),
    _edge("forum_hasMember_person", Column("joinDate", "joined_at", "time"), unique=True),
    _edge("person_knows_person", _CREATED, unique=True),
    _edge("person_likes_comment", _CREATED, unique=True),
    _edge("person_likes_post", _CREATED, unique=True),
    _edge("person_studyAt_organisation", Column("classYear", "year", "integer")),
    _edge("person_workAt_organisation", Column("workFrom", "year", "integer")),
)

_PERSON_SETS = (
    Shape("person_email_emailaddress", (_id_of("person"), Column("email", "value"))),
    Shape("person_speaks_language", (_id_of("person"), Column("language", "value"))),
)

# The same counts for every serializer, under the names that the specification gives them.
COUNTED = {
    "places": "place",
    "organisations": "organisation",
    "tag_classes": "tagclass",
    "tags": "tag",
    "persons": "person",
    "interests": "person_hasInterest_tag",
    "studies": "person_studyAt_organisation",
    "jobs": "person_workAt_organisation",
    "friendships": "person_knows_person",
    "forums": "forum",
    "forum_tags": "forum_hasTag_tag",
    "memberships": "forum_hasMember_person",
    "posts": "post",
    "post_tags": "post_hasTag_tag",
    "comments": "comment",
    "comment_tags": "comment_hasTag_tag",
    "post_likes": "person_likes_post",
    "comment_likes": "person_likes_comment",
}
