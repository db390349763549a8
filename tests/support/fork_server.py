"""Imports the kit once, then runs each command that it is sent in a forked process of its own.

Importing takes longer than most commands of the tests do. `forked.py` is the other end.
"""

import gc
import json
import os
import pkgutil
import signal
import sys
from importlib import import_module

import rowhop.__main__


def become(request):
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    for number, path in enumerate([os.devnull, request["stdout"], request["stderr"]]):
        file = os.open(path, os.O_RDWR)
        os.dup2(file, number)
        os.close(file)
    sys.argv = ["rowhop", *request["arguments"]]
    signal.alarm(request["timeout"])
    rowhop.__main__.main()


def serve():
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for module in pkgutil.walk_packages(rowhop.__path__, "rowhop."):
        import_module(module.name)
    gc.freeze()
    for line in sys.stdin:
        if not os.fork():
            become(json.loads(line))
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)


if __name__ == "__main__":
    serve()
