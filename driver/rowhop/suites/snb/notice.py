"""The notice that LDBC's fair use policy asks of every report."""

from typing import TYPE_CHECKING

from rowhop.suites.snb.operations import OPERATIONS

if TYPE_CHECKING:
    from rowhop.suites.snb.results import Mix

NOT_LDBC_RESULTS = (
    "These are not LDBC Benchmark Results. The workload is derived from the LDBC Social Network "
    "Benchmark, Interactive v1 (Linked Data Benchmark Council, CC-BY 4.0). Nothing here was "
    "audited, used the official driver or is endorsed by LDBC."
)
SYNTHETIC = "The data is synthetic: it comes from `rowhop snb generate`, not from LDBC's Datagen."


def short(*, synthetic: bool) -> str:
    sentence = "These are not LDBC Benchmark Results."
    return f"{SYNTHETIC}\n{sentence}" if synthetic else sentence


def for_run(mix: "Mix") -> str:
    differences = [
        "all clients share the inserts",
        "short-read buffers are per process, and never run empty",
        "conflicts are retried",
    ]
    if not mix.operations:
        differences.insert(0, "phases are timed, not counted")
    of_scale = mix.frequencies_of_scale
    if of_scale is None:
        differences.append(f"read frequencies of your own ({mix.frequencies_from})")
    if mix.synthetic:
        differences.append("synthetic data")
    if mix.tcr is None:
        differences.append("no schedule")
    if len(mix.selected) < len(OPERATIONS):
        differences.append("only some operations")
    if of_scale and float(of_scale) != mix.scale_factor:
        differences.append(f"the read frequencies {mix.frequencies_from}")
    if mix.update_interleave_from != "updateStream.properties":
        differences.append(f"an update interleave of {mix.update_interleave_ms} ms")
    if mix.short_read_dissipation != 0.2:
        differences.append(f"a short-read dissipation of {mix.short_read_dissipation}")
    return f"{NOT_LDBC_RESULTS} Differences from the standard: {'; '.join(differences)}."
