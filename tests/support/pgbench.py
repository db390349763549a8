"""The real pgbench, which says what a script means."""

import subprocess

from rowhop.server import installations, machine
from tests.support.database import environment


def pgbench(*arguments, script=None):
    """Its exit status, and what it printed to standard error."""
    program = installations.postgres(None, machine.server_account()) / "pgbench"
    words = [program, *(["-n", "-f", "-"] if script else []), *map(str, arguments)]
    done = subprocess.run(
        words, input=script, capture_output=True, text=True, env=environment(LC_ALL="C"), timeout=60
    )
    return done.returncode, done.stderr
