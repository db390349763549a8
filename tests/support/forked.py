"""Runs `rowhop` in a process that `fork_server.py` forks, to save the time of its imports."""

import atexit
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

_SERVER = [sys.executable, "-P", Path(__file__).with_name("fork_server.py")]
_idle_by_environment = defaultdict(list)
_servers = ExitStack()
atexit.register(_servers.close)


def is_read_after_imports(variable):
    return variable.startswith(("ROWHOP_", "PYTEST_", "no_proxy"))


def run(arguments, cwd, env, timeout):
    """Like `subprocess.run`. Only commands that would start alike share a server."""
    at_start = {k: v for k, v in env.items() if not is_read_after_imports(k)}
    idle = _idle_by_environment[frozenset(at_start.items())]
    try:
        server = idle.pop()
    except IndexError:
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        server = _servers.enter_context(subprocess.Popen(_SERVER, env=at_start, text=True, **pipes))
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        request = {"arguments": arguments, "cwd": str(cwd), "env": env, "timeout": timeout}
        print(json.dumps(request | {"stdout": out.name, "stderr": err.name}), file=server.stdin)
        server.stdin.flush()
        status = int(server.stdout.readline())
        idle.append(server)
        return subprocess.CompletedProcess(arguments, status, out.read(), err.read())
