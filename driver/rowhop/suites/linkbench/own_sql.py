"""Fits the routines of --queries to the layout of the tables, as a load does with the kit's."""

from rowhop.runner.own_queries import Installed
from rowhop_loader import manifest, routines
from rowhop_loader.linkbench import adapting


def fit(installed: Installed) -> list[str]:
    """Returns a warning for each routine that cannot be fitted in full."""
    conn, scratch, files, chosen = installed
    loaded = manifest.require(conn, "linkbench")
    typed = [file for file in files if not file.creates]
    routine_calls = {s: text for s, text in chosen.items() if s not in {f.statement for f in typed}}
    called = set[str]().union(*map(routines.called_names, routine_calls.values()))
    warnings = [
        f"{routine.name} runs on the Citus coordinator, which costs more than the kit's way of "
        "sending the whole call to one shard. For that, it and its helpers must be PL/pgSQL and "
        "use only rows of the first argument."
        for routine in adapting.adapt_own(conn, scratch, loaded, called)
    ]
    if any("table_h0" in routine.body for routine in routines.of_schema(conn, "linkbench")):
        warnings.append(
            "The routines of this load name each partition, and yours do not, so even an unchanged "
            "copy may differ in speed. Load again with --replace before you compare them."
        )
    return warnings
