"""Fits the routines of --queries to the layout of the tables, as a load does with the kit's."""

from rowhop.runner.own_queries import Installed
from rowhop_loader import manifest, routines, sql_tokens
from rowhop_loader.linkbench import adapting
from rowhop_loader.linkbench.key_use import KEY_COLUMNS


def fit(installed: Installed) -> list[str]:
    """Returns a warning for each routine that cannot be fitted in full."""
    conn, scratch, files, chosen, moved = installed
    loaded = manifest.require(conn, "linkbench")
    typed = [file for file in files if not file.creates]
    routine_calls = {s: text for s, text in chosen.items() if s not in {f.statement for f in typed}}
    called = set[str]().union(*map(routines.called_names, routine_calls.values()))
    warnings = []
    for shortfall in adapting.adapt_own(conn, scratch, loaded, called):
        place = ""
        for file in (file for file in files if shortfall.routine.name in file.creates):
            before, body, _ = moved(file.text).partition(shortfall.routine.body)
            line = 1 + (before + body[: shortfall.offset]).count("\n")
            place = f"{file.path.name}, line {line}: " if body else f"{file.path.name}: "
        warnings.append(place + shortfall.message)
    if loaded.layout == "partitioned":
        warnings += [
            f"{file.path.name} is a single statement, so it runs as typed, through the partitioned "
            "table. That costs more than the kit's way straight to one partition. Edit a copy of "
            "the routine instead, or compare on a load with --layout plain."
            for file in typed
            if any(token.word in KEY_COLUMNS for token in sql_tokens.tokens(file.text))
            and file.name != "ADD_NODE"  # The kit's own has no key to go by either.
        ]
    return list(dict.fromkeys(warnings))
