"""The notice that LDBC's fair use policy asks of every report."""

from collections.abc import Mapping
from typing import Any

from rowhop.suites.snb.operations import OPERATIONS

NOT_LDBC_RESULTS = (
    "These are not LDBC Benchmark Results. The workload is derived from the LDBC Social Network "
    "Benchmark, Interactive v1 (Linked Data Benchmark Council, CC-BY 4.0). Nothing here was "
    "audited, used the official driver or is endorsed by LDBC."
)
SYNTHETIC = "The data is synthetic: it comes from `rowhop snb generate`, not from LDBC's Datagen."


def short(*, synthetic: bool) -> str:
    return f"{SYNTHETIC}\n" * synthetic + "These are not LDBC Benchmark Results."


def for_run(details: Mapping[str, Any]) -> str:
    differences = [
        "all clients share the inserts",
        "short-read buffers are per process",
        "conflicts are retried",
    ]
    if not details["operations"]:
        differences.insert(0, "phases are timed, not counted")
    of_scale = details["frequencies_of_scale"]
    if of_scale is None:
        differences.append(f"read frequencies of your own ({details['frequencies_from']})")
    if details["synthetic"]:
        differences.append("synthetic data")
    if details["tcr"] is None:
        differences.append("no schedule")
    if len(details["selected"]) < len(OPERATIONS):
        differences.append("only some operations")
    if of_scale and float(of_scale) != details["scale_factor"]:
        differences.append(f"the read frequencies {details['frequencies_from']}")
    if details["update_interleave_from"] != "updateStream.properties":
        differences.append(f"an update interleave of {details['update_interleave_ms']} ms")
    if details["short_read_dissipation"] != 0.2:
        differences.append(f"a short-read dissipation of {details['short_read_dissipation']}")
    return f"{NOT_LDBC_RESULTS} Differences from the standard: {'; '.join(differences)}."
