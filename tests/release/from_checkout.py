"""The part of `make.py` that needs a release's own modules: run with that release on the path.

It writes a small SNB data set into the folder that it is given, and prints the properties keys.
"""

import json
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from rowhop.config.linkbench import java
from rowhop.workloads.snb import official

from rowhop.config.properties import Properties
from rowhop_loader.errors import InputError
from tests.support.graph import START, Growth, day, write_lines
from tests.support.model import Model
from tests.support.validation import line_for


def write_inputs(folder):
    growth = Growth(seed=7)
    loaded = growth.grow([START + timedelta(hours=3 * n) for n in range(1200)], persons=60)
    loaded.write(folder / "snb")
    growth.write_parameters(folder / "snb" / "substitution_parameters", span_days=150)
    model = Model(loaded)
    reads = [(name, growth.read_arguments(name, 150)) for name in ("IC2", "IS1", "IS3")]
    lines = [line_for(name, given, model.answer(name, given)) for name, given in reads]
    write_lines(folder / "validation.csv", lines)
    write_lines(folder / "wrong.csv", [line_for(*reads[2], [])])
    growth.grow([day(200, 1000 * n) for n in range(4000)]).write_streams(folder / "snb")


def official_keys():
    with patch.object(Properties, "check_keys") as check, suppress(InputError):
        official.read_options([])
    return check.call_args.args[0]


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]))
    keys = {"linkbench_keys": sorted(java.KEYS), "snb_keys": sorted(official_keys())}
    json.dump(keys, sys.stdout)
