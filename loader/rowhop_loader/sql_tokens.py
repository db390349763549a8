"""Cuts SQL and PL/pgSQL into words and signs, so that no comment or string passes for code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

STRING = "'"
"""The word of every string constant."""

_TOKEN = re.compile(
    r"""
    (?P<comment> --[^\n]* | /\* )
    | (?P<string> [eE]'(?:[^'\\]|\\.|'')*' | '[^']*' | (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?P=tag) )
    | "(?P<quoted> (?:[^"]|"")* )"
    | [\w$]+ | :: | := | << | [<>!]= | \S
    """,
    re.DOTALL | re.VERBOSE,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    word: str
    """A name as PostgreSQL sees it: in lower case, unless it was quoted."""
    start: int
    end: int


def tokens(text: str) -> Iterator[Token]:
    position = 0
    while match := _TOKEN.search(text, position):
        position = match.end()
        if match["comment"] == "/*":
            position = _end_of_comment(text, match.start())
        elif not match["comment"]:
            word = STRING if match["string"] else match["quoted"] or match[0].lower()
            yield Token(word, *match.span())


def _end_of_comment(text: str, start: int) -> int:
    """Block comments nest."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(text)
