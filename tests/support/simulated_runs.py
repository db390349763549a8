"""Records with known noise, made from the example run: SNB's 29 operations, or 10 of them."""

import json
import math
from pathlib import Path

from rowhop.results.comparison import Side, compare
from rowhop.suites import stored_runs

EXAMPLE = (Path(__file__).parents[2] / "results" / "example" / "run.json").read_text()
TEN = ["IS1", "IS2", "IS3", "IC7", "INS2", "INS3", "INS4", "INS5", "INS6", "INS7"]


def example(**fields):
    """The scheduled example run, as if its folder held nothing but run.json."""
    return json.loads(EXAMPLE) | {"folder": "absent"} | fields


def simulated(random, speed=1.0, *, noise=0.03, only=None, scheduled=False, **factors):
    """`factors` multiply the throughput, or the times of the operations that they name."""
    run = example(run_id=str(random.random()))
    run["throughput_ops_s"] *= factors.get("throughput", 1) * (1 if scheduled else speed)
    run["operations"] = {name: run["operations"][name] for name in only or run["operations"]}
    for name, operation in run["operations"].items():
        quartiles = operation["service_quartiles_us"]
        sampling = 0.93 * math.log(quartiles["p75"] / quartiles["p25"]) / operation["count"] ** 0.5
        factor = random.lognormvariate(0, math.hypot(noise, sampling))
        factor *= factors.get(name, 1) / speed
        for key in ("service_us", "service_quartiles_us", "response_us"):
            operation[key] = {figure: us * factor for figure, us in operation[key].items()}
    if not scheduled:
        run |= dict.fromkeys(["on_time_share", "on_time_rule_met", "offered_ops_s"])
        for part in (run, *run["operations"].values()):
            part["response_us"] = None
    return run


def drifting(random, each, *, drift=0.06, in_turn=True, planted=None, **options):
    """A comparison on a machine whose speed wanders and jitters by `drift` from run to run."""
    level, sides = 0.0, ([], [])
    for number in range(2 * each):
        level += random.gauss(0, drift)
        side = number % 2 if in_turn else number // each
        speed = math.exp(level + random.gauss(0, drift))
        run = simulated(random, speed, **options, **(planted or {} if side else {}))
        sides[side].append(run | {"started_at": f"2026-01-01T00:{number:02}:00+00:00"})
    return compared(*sides)


def compared(baseline, other):
    return compare(Side("before", typed(baseline)), Side("after", typed(other)))


def typed(records):
    return [stored_runs.parse(record) for record in records]
