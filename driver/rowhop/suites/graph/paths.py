"""Paths through the SNB graph: the seven of the study, and a user's own."""

from dataclasses import dataclass

from rowhop_core.errors import InputError

_EDGES = """
    person knows person            person hasInterest tag          person workAt organisation
    person studyAt organisation    person likes message            person isLocatedIn place
    forum hasMember person         forum hasModerator person       forum containerOf message
    forum hasTag tag               message hasCreator person       message hasTag tag
    message replyOf message        message isLocatedIn place       organisation isLocatedIn place
    place isPartOf place           tag hasType tagclass            tagclass isSubclassOf tagclass
""".split()  # noqa: SIM905
_TRIPLES = list(zip(_EDGES[0::3], _EDGES[1::3], _EDGES[2::3], strict=True))


def _reversed(start: str, label: str, end: str) -> str:
    """Where a label leads back to several kinds, the step names one."""
    several = sum((label, end) == (other, to) for _, other, to in _TRIPLES) > 1
    return f"{end}.^{label}:{start}" if several else f"{end}.^{label}"


STEPS = {
    **{f"{start}.{label}": end for start, label, end in _TRIPLES},
    **{_reversed(*edge): edge[0] for edge in _TRIPLES if edge[1] != "knows"},
}
"""The steps that `snb.expand` knows, and the kind of vertex that each ends on."""
SOURCES = {
    "post": "snb.message WHERE depth = 0",
    "comment": "snb.message WHERE depth > 0",
    "tagclass": "snb.tag_class",
    **{
        kind: f"snb.{kind}"
        for kind in ("person", "forum", "message", "organisation", "place", "tag")
    },
}
"""Where the ids of each kind are."""


@dataclass(frozen=True)
class Path:
    name: str
    source_kind: str
    steps: tuple[str, ...]
    routine: str | None = None


def parse(text: str, name: str | None = None, routine: str | None = None) -> Path:
    """Such as `post/^containerOf/hasTag`: the kind of the source, then a label for each hop."""
    source, *labels = (word.strip() for word in text.split("/"))
    if source.lower() not in SOURCES or not labels:
        raise InputError(
            f"--path {text!r}: begin with one of {', '.join(SOURCES)}, then give a label for each "
            "hop, as in person/knows/workAt."
        )
    source = source.lower()
    kind, steps = "message" if source in ("post", "comment") else source, []
    for label in labels:
        known = {
            step.partition(".")[2].lower(): step for step in STEPS if step.startswith(f"{kind}.")
        }
        step = known.get(label.lower().replace("^knows", "knows"))
        if step is None:
            choices = ", ".join(step.partition(".")[2] for step in known.values())
            raise InputError(
                f"--path {text!r}: no {label!r} leads from a {kind}. Use one of {choices}."
            )
        steps.append(step)
        kind = STEPS[step]
    spelt = "/".join([source, *(step.partition(".")[2] for step in steps)])
    return Path(name or spelt, source, tuple(steps), routine)


STUDY = {
    path.name: path
    for path in (
        parse(text, routine[:2].upper(), routine)
        for routine, text in {
            "t1_members": "forum/hasMember",
            "t2_forum": "post/^containerOf",
            "t3_friends_of_friends": "person/knows/knows",
            "t4_company_places": "person/workAt/isLocatedIn",
            "t5_friend_interest_classes": "person/knows/hasInterest/hasType",
            "t6_forum_tag_classes": "post/^containerOf/hasTag/hasType",
            "t7_author_superclasses": "comment/hasCreator/hasInterest/hasType/isSubclassOf",
        }.items()
    )
}
