"""The plans of the statements inside the requests, as they run on one node's rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import psycopg

from rowhop.config.models import Queries
from rowhop.engine.contract import Arguments
from rowhop.runner import plans
from rowhop.suites.linkbench import selection
from rowhop.suites.linkbench.checks import cases, model, rehearsal
from rowhop.suites.linkbench.options import CallsOption
from rowhop.suites.linkbench.workload.statements import LATEST
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError
from rowhop_core.options import Option
from rowhop_loader.linkbench.graph import FIRST_LINK_TYPE, GraphSpec


@dataclass(frozen=True)
class ExplainRequest:
    operations: Annotated[
        Sequence[str], Option("Such as GET_NODE.", form="argument", metavar="[OPERATION]...")
    ] = ()
    node: Annotated[
        int | None,
        Option(
            "The id of the node that the requests concern.",
            key="id",
            low=0,
            high=2**63 - 1,
            default_text="the node with the longest list",
        ),
    ] = None
    queries: Queries = None
    calls: CallsOption = None


@dataclass(frozen=True)
class Explained:
    call: str
    rows: int
    plans: list[str]
    """In the order in which the statements ended; the call itself is the last."""


def explain(dsn: str, request: ExplainRequest) -> tuple[dict[str, Explained], list[str]]:
    """Call each operation and collect its plans. Also gives the warnings about the user's SQL."""
    names, shown = selection.select(" ".join(request.operations) or None), {}
    with rehearsal.started(dsn, request.queries, request.calls) as stage:
        graph = GraphSpec.from_json(stage.loaded.recipe)
        arguments = _arguments(stage.conn, graph, request.node)
        stage.conn.set_up(stage.way.setup)
        with stage.rolled_back():
            for name in names:
                values = arguments[name]
                statement, text = stage.way.statement_for(name, values), stage.sql(name, values)
                try:
                    rows, texts = plans.collect(stage.conn, statement, text, values)
                except psycopg.DatabaseError as error:
                    if name not in stage.own.sql:
                        raise
                    cause = error.diag.message_primary or error
                    raise InputError(f"Your {name} failed: {cause}. Correct the SQL.") from None
                shown[name] = Explained(stage.own.as_sql(statement, values), rows, texts)
        return shown, stage.own.caveats


def _arguments(conn: Connection, graph: GraphSpec, node: int | None) -> dict[str, Arguments]:
    """The usual case of each request: ADD_LINK names a new link, and the others one that exists."""
    if node is None:
        node, link_type = next(iter(cases.longest_lists(conn, 1)), (graph.start_id, 0))
    else:
        longest = "SELECT link_type FROM linkbench.counttable WHERE id = %s ORDER BY count DESC, 1"
        link_type = database.scalar(conn, longest, node)
    key, unused = (node, link_type or FIRST_LINK_TYPE), cases.unused_id(graph)
    links, _ = model.get_links_list(conn, *key, 0, LATEST, 0)
    id2, data, now_s = links[0].id2 if links else unused, b"explain", int(time.time())
    return {
        "ADD_NODE": (data, now_s),
        "UPDATE_NODE": (node, data, now_s),
        "DELETE_NODE": (node,),
        "GET_NODE": (node,),
        "ADD_LINK": (*key, unused, data, 1000 * now_s),
        "DELETE_LINK": (*key, id2),
        "UPDATE_LINK": (*key, id2, data, 1000 * now_s),
        "COUNT_LINK": key,
        "MULTIGET_LINK": (*key, [id2, unused]),
        "GET_LINKS_LIST": (*key, 0, LATEST, 0),
    }
