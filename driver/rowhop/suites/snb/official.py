"""The official driver's names for things, and its `.properties` files as options of a run."""

from collections.abc import Sequence
from pathlib import Path

from rowhop.config import properties
from rowhop.config.models import FOREVER_S, MOST_CALLS
from rowhop.config.properties import Properties
from rowhop.suites.snb import scale
from rowhop.suites.snb.options import Origin
from rowhop_core.errors import InputError

_SHORT = "PersonProfile PersonPosts PersonFriends MessageContent MessageCreator MessageForum"
_ADDED = "Person PostLike CommentLike Forum ForumMembership Post Comment Friendship"
CLASSES = {
    **{f"IC{n}": f"LdbcQuery{n}" for n in range(1, 15)},
    **{
        f"IS{n}": f"LdbcShortQuery{n}{what}"
        for n, what in enumerate([*_SHORT.split(), "MessageReplies"], start=1)
    },
    **{f"INS{n}": f"LdbcUpdate{n}Add{what}" for n, what in enumerate(_ADDED.split(), start=1)},
}
TIME_UNITS = {
    "NANOSECONDS": 1,
    "MICROSECONDS": 10**3,
    "MILLISECONDS": 10**6,
    "SECONDS": 10**9,
    "MINUTES": 60 * 10**9,
}
"""In nanoseconds."""

_OWN = "ldbc.snb.interactive."
_CONNECTION = ["endpoint", "user", "password", "databaseName"]
_READ = """mode operation_count warmup skip thread_count time_compression_ratio
    ignore_scheduled_start_times time_unit name status results_dir"""
_IDLE = """workload db database spinner_wait_duration flush_log log_delayed validate_database
    validation_parameters_size validation_parameters_serialization_check help peer_identifiers
    workload_statistics validate_workload create_validation_parameters jdbcDriver queryDir
    printQueryNames printQueryStrings printQueryResults"""
_WORKLOAD = """scale_factor update_interleave parameters_dir updates_dir short_read_dissipation
    update_parser"""


def read_options(paths: Sequence[Path]) -> tuple[dict[str, object], dict[str, Origin], list[str]]:
    """Values for the options of `rowhop snb run`, where each is set, and warnings.

    A later file wins.
    """
    keys = Properties(", ".join(map(str, paths)), *map(properties.read, paths), with_flag=False)
    frequencies = {name: f"{_OWN}{cls}_freq" for name, cls in CLASSES.items() if name[:2] == "IC"}
    switches = {name: f"{_OWN}{cls}_enable" for name, cls in CLASSES.items()}
    keys.check_keys(
        [
            *_CONNECTION,
            *f"{_READ} {_IDLE}".split(),
            *(_OWN + key for key in _WORKLOAD.split()),
            *frequencies.values(),
            *switches.values(),
            *(
                f"ldbc.snb.interactive.{k}"
                for k in ("min_write_event_start_time", "gct_delta_duration")
            ),
            *(f"ldbc.snb.interactive.{k}" for k in ("max_write_event_start_time", "num_events")),
        ],
        "the official driver",
    )
    if keys.text("mode", "execute_benchmark") != "execute_benchmark":
        raise keys.error("mode", "only execute_benchmark is a run. See `rowhop snb validate`")
    if keys.integer("skip", 0):
        raise keys.error("skip", "later inserts would lack their parents. Set it to 0")
    keys.warn(_CONNECTION, "not used; name the server with --dsn")
    keys.warn(["results_dir"], "not used; the files go into the run's folder, or --out")
    name = keys.text("name", "LDBC")
    if "/" in name or "\0" in name:
        raise keys.error("name", "it begins the names of files, so it can hold no slash")
    enabled = [name for name, key in switches.items() if keys.flag(key, True)]
    if not enabled:
        raise InputError(f"{paths[-1]} enables no operation. Set an _enable key to true.")
    found: dict[str, object] = {
        "clients": keys.integer("thread_count", 1, 1, 10_000),
        "operations": keys.integer("operation_count", low=1, high=MOST_CALLS),
        "warmup_operations": keys.integer("warmup", 0, high=MOST_CALLS),
        "duration_s": FOREVER_S,
        "progress_s": keys.integer("status", 2),
        "only": ",".join(enabled),
        "dissipation": keys.number(f"{_OWN}short_read_dissipation", 0.2, 0.01, 1),
        "ldbc_results": True,
        "ldbc_name": name,
        "ldbc_unit": keys.choice("time_unit", TIME_UNITS, "MILLISECONDS"),
        "read_frequencies": {
            n: keys.integer(k, low=1) for n, k in frequencies.items() if k in keys
        },
    }
    key_of = {**frequencies, "operations": "operation_count", "tcr": "time_compression_ratio"}
    if not keys.flag("ignore_scheduled_start_times", False):
        found["tcr"] = keys.number("time_compression_ratio", 1, 1e-12, 1e6)
    if (key := f"{_OWN}scale_factor") in keys:
        found["frequencies"] = factor = f"{keys.number(key):g}"
        if factor not in scale.SCALES:
            raise keys.error(key, f"use one of {', '.join(scale.SCALES)}")
        found["update_interleave_ms"] = scale.SCALES[factor].update_interleave_ms
        key_of["update_interleave_ms"] = key
    if (key := f"{_OWN}update_interleave") in keys:
        found["update_interleave_ms"] = keys.integer(key, low=1, high=scale.LONGEST_INTERLEAVE_MS)
        key_of["update_interleave_ms"] = key
    for option in ("updates", "parameters"):
        if (key := f"{_OWN}{option}_dir") in keys:
            found[option] = Path(keys.text(key))
    origins = {
        name: Origin(keys.settings[key].origin, key) for name, key in key_of.items() if key in keys
    }
    return found, origins, keys.warnings
