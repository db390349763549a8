"""The interface as lines of the form `subject: fact`, and what a later version has lost of it."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.database import environment

PROBE = Path(__file__).with_name("probe.py")
# Objects whose keys are names from the data, and whose values all have one shape.
_BY_NAME = {"operations", "classes"}
# Objects whose keys depend on the server, on the machine or on chance.
_NOT_FIXED = {
    "failures_by_sqlstate",
    "retries_by_sqlstate",
    "settings",
    "definitions",
    "differences",
    "derived",
    "extensions",
    "found_share",
    "mean_result_size",
}


def command_facts(candidates, prelude="", **env):
    """`prelude` is Python code that runs first, in the process that is probed."""
    code = f"{prelude}\nimport runpy\nrunpy.run_path({str(PROBE)!r}, run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-c", code],
        input=json.dumps(candidates),
        capture_output=True,
        text=True,
        env=environment(**env),
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def sql_facts(conn):
    routines = conn.execute(
        """
        SELECT format(
            '%s: %s %s(%s)%s', n.nspname, CASE p.prokind WHEN 'p' THEN 'procedure' ELSE 'function'
            END, p.proname, pg_get_function_arguments(p.oid),
            ' returns ' || pg_get_function_result(p.oid)
        )
        FROM pg_proc AS p JOIN pg_namespace AS n ON n.oid = p.pronamespace
        WHERE n.nspname IN ('snb', 'linkbench', 'ssca')
        UNION ALL
        SELECT format('linkbench: column %s.%s %s', table_name, column_name, data_type)
        FROM information_schema.columns
        WHERE table_schema = 'linkbench' AND table_name IN ('linktable', 'counttable', 'nodetable')
        """
    )
    return sorted(line for (line,) in routines)


def json_facts(documents):
    return [
        f"{name}: {path}"
        for name, document in documents.items()
        for path in dict.fromkeys(_paths(document, ""))
    ]


def _paths(value, above):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{above}[]")
    elif isinstance(value, dict) and (parent := above.rpartition(".")[2]) not in _NOT_FIXED:
        for key, item in value.items():
            yield f"{above}.{key}"
            yield from _paths(item, f"{above}.{'*' if parent in _BY_NAME else key}")


def broken(pinned, current):
    """The facts that no longer hold, and what something pinned requires now and did not then."""
    pinned, current = set(pinned), set(current)
    lost = {fact for fact in pinned - current if " REQUIRES " not in fact}
    # `Job REQUIRES x` is about the same thing as `Job parameter 1 is name`.
    added = {fact for fact in current - pinned if " REQUIRES " in fact}
    return sorted(
        lost
        | {
            fact
            for fact in added
            if any(old.startswith(fact.partition(" REQUIRES ")[0] + " ") for old in pinned)
        }
    )
