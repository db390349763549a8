"""The ten requests as calls of their routines, in the order of LinkBench's final lines."""

from rowhop.engine.contract import Statement

READS, WRITES = "reads", "writes"
LIST_LIMIT = 10_000
LATEST = 2**63 - 1
"""The `max_time` of a list read that has no bound."""
_KEY = ("int8", "int8")


def _statement(name: str, category: str, *types: str, rows: bool = False) -> Statement:
    places = ", ".join(f"${number + 1}" for number in range(len(types)))
    sql = f"SELECT {'* FROM ' if rows else ''}linkbench.{name.lower()}({places})"
    return Statement(name, category, sql, types, read_only=category == READS)


STATEMENTS = {
    statement.operation: statement
    for statement in (
        _statement("ADD_NODE", WRITES, "bytea", "int4"),
        _statement("UPDATE_NODE", WRITES, "int8", "bytea", "int4"),
        _statement("DELETE_NODE", WRITES, "int8"),
        _statement("GET_NODE", READS, "int8", rows=True),
        _statement("ADD_LINK", WRITES, *_KEY, "int8", "bytea", "int8"),
        _statement("DELETE_LINK", WRITES, *_KEY, "int8"),
        _statement("UPDATE_LINK", WRITES, *_KEY, "int8", "bytea", "int8"),
        _statement("COUNT_LINK", READS, *_KEY),
        _statement("MULTIGET_LINK", READS, *_KEY, "int8[]", rows=True),
        _statement("GET_LINKS_LIST", READS, *_KEY, "int8", "int8", "int4", rows=True),
    )
}
