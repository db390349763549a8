"""The routines of a schema as the catalog has them, however their source was written."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rowhop_core.database import Connection
from rowhop_loader import sql_tokens


@dataclass(frozen=True)
class Routine:
    name: str
    signature: str
    """With its schema and its argument types, ready for a statement under any search_path."""
    language: str
    key: str | None
    """The name of its first argument, or `$1`, if that is a bigint."""
    settings: list[str]
    body: str
    definition: str
    """The statement that creates or replaces it."""

    @cached_property
    def tokens(self) -> list[sql_tokens.Token]:
        return list(sql_tokens.tokens(self.body))

    @cached_property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]

    @cached_property
    def calls(self) -> set[str]:
        return called_names(self.body)


def of_schema(conn: Connection, schema: str) -> list[Routine]:
    rows = conn.execute(
        """
        SELECT p.proname, (pg_identify_object(p.tableoid, p.oid, 0)).identity, l.lanname,
            CASE WHEN p.proargtypes[0] = 'bigint'::regtype AND coalesce(p.proargmodes[1], 'i') = 'i'
                THEN coalesce(nullif(p.proargnames[1], ''), '$1') END,
            coalesce(p.proconfig, '{}'), coalesce(pg_get_function_sqlbody(p.oid), p.prosrc),
            pg_get_functiondef(p.oid)
        FROM pg_proc AS p JOIN pg_language AS l ON l.oid = p.prolang
        WHERE p.pronamespace = to_regnamespace(%(schema)s) AND p.prokind IN ('f', 'p')
        ORDER BY p.proname, p.oid
        """,
        {"schema": schema},
    )
    return [Routine(*row) for row in rows]


def called_names(code: str) -> set[str]:
    """Every name that a parenthesis follows, which includes those of the routines it calls."""
    words = [token.word for token in sql_tokens.tokens(code)]
    return {word for word, following in pairwise(words) if following == "("}


def reached(names: Iterable[str], routines: Collection[Routine]) -> set[str]:
    """The names of those of the routines that are named, or that they call through any others."""
    visited: set[str] = set()
    wanted = set(names)
    while new := [r for r in routines if r.name in wanted - visited]:
        visited.update(routine.name for routine in new)
        wanted.update(*(routine.calls for routine in new))
    return visited
