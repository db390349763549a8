"""Whether the loaded graph is the one that a run expects."""

from rowhop.suites.linkbench.options import LinkbenchOptions
from rowhop.suites.linkbench.settings import profiles
from rowhop_core import database
from rowhop_core.database import Connection
from rowhop_core.errors import InputError, ServerError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import consistency
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.load import ROW_NAMES, SCHEMA
from rowhop_loader.manifest import Manifest


def check_options(loaded: Manifest, graph: GraphSpec, options: LinkbenchOptions) -> None:
    pairs: list[tuple[str, object, object]] = [
        ("the number of nodes", options.nodes, graph.nodes),
        ("the profile", options.profile, loaded.source["profile"]),
    ]
    if options.described:
        wanted = options.described.graph
        pairs += [
            ("startid1", wanted.start_id, graph.start_id),
            ("link_type_count", wanted.link_types, graph.link_types),
            ("never_change", wanted.original_rules, graph.original_rules),
            ("randomid2max", wanted.random_id2_max, graph.random_id2_max),
            ("max_degree", wanted.max_degree, graph.max_degree),
            ("generate_nodes", wanted.generate_nodes, graph.generate_nodes),
        ]
        with_nodes = wanted.generate_nodes and graph.generate_nodes
        other_nodes = with_nodes and wanted.node_payload != graph.node_payload
        if other_nodes or wanted.link_payload != graph.link_payload:
            pairs.append(("the kind of payload (*_datasize, *_add_datagen)", "one", "another"))
        if not profiles.same_degrees(wanted.degree, graph.degree):
            pairs.append(("the degree rule (nlinks_func, data_file)", "one", "another"))
    differences = [
        f"{what} is {asked} for this run but {actual} in the loaded graph"
        for what, asked, actual in pairs
        if asked is not None and asked != actual
    ]
    if differences:
        raise InputError(
            f"The run does not fit the data: {'; '.join(differences)}. "
            "Run with the settings of the load, or load again."
        )


def check_data(conn: Connection, dsn: str, loaded: Manifest, progress: Progress) -> None:
    """Make sure that a graph said to be fresh is, and that a used one has not been emptied."""
    if loaded.kit_wrote:
        changed = [
            table
            for name, table in ROW_NAMES.items()
            if loaded.rows[name] > 1000
            and not database.scalar(conn, f"SELECT EXISTS (SELECT 1 FROM {SCHEMA}.{table})")
        ]
    else:
        with Steps(progress).timed("checksum"):
            changed = consistency.changed_tables(dsn, SCHEMA, loaded)
    if changed:
        raise ServerError(
            f"Another client has written to {', '.join(changed)}, so this is not the graph that "
            "was loaded. `rowhop linkbench reset` restores that, and removes those writes."
        )


def warnings(loaded: Manifest, graph: GraphSpec) -> list[str]:
    messages = []
    if graph.max_degree:
        messages.append(
            f"This is a quick graph, with at most {graph.max_degree:,} links for each node. "
            "Its results do not compare with standard LinkBench."
        )
    if loaded.runs:
        messages.append(
            f"The graph is not fresh: {loaded.runs} earlier run(s) have changed it, and hot lists "
            "grow with each. Reset it to compare with a first run."
        )
    if not graph.generate_nodes:
        messages.append("The load made no nodes (generate_nodes), so node requests find none.")
    return messages
