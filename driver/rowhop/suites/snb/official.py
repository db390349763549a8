"""The official driver's names for things, and its `.properties` files as options of a run."""

from collections.abc import Sequence
from pathlib import Path

import click

from rowhop.config import properties
from rowhop.config.given import Given, parse_value
from rowhop.config.models import FOREVER_S, RunOptions
from rowhop.config.properties import Properties
from rowhop.suites.snb import scale
from rowhop.suites.snb.options import Origin, SnbOptions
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
"""The length of each unit in nanoseconds."""

_PREFIX = "ldbc.snb.interactive."
_CONNECTION = ["endpoint", "user", "password", "databaseName"]
_OPTIONS = {
    "thread_count": "clients",
    "status": "progress_s",
    "operation_count": "operations",
    "warmup": "warmup_operations",
    "time_compression_ratio": "tcr",
    f"{_PREFIX}short_read_dissipation": "dissipation",
    f"{_PREFIX}update_interleave": "update_interleave_ms",
    f"{_PREFIX}parameters_dir": "parameters",
    f"{_PREFIX}updates_dir": "updates",
}
"""The keys whose values are those of an option, and that option's field."""
_DEFAULTS = {"clients": 1, "progress_s": 2, "warmup_operations": 0, "tcr": 1.0}
_SCALE_FACTOR = f"{_PREFIX}scale_factor"
_FREQUENCIES = {name: f"{_PREFIX}{cls}_freq" for name, cls in CLASSES.items() if name[:2] == "IC"}
_SWITCHES = {name: f"{_PREFIX}{cls}_enable" for name, cls in CLASSES.items()}
_INTERLEAVES = [key.replace("_freq", "_interleave") for key in _FREQUENCIES.values()]
_OTHER_KEYS = f"""mode skip ignore_scheduled_start_times time_unit name results_dir {_SCALE_FACTOR}
    workload db database spinner_wait_duration flush_log log_delayed validate_database
    validation_parameters_size validation_parameters_serialization_check help peer_identifiers
    workload_statistics validate_workload create_validation_parameters jdbcDriver queryDir
    printQueryNames printQueryStrings printQueryResults {_PREFIX}update_parser {_PREFIX}num_events
    {_PREFIX}min_write_event_start_time {_PREFIX}max_write_event_start_time
    {_PREFIX}gct_delta_duration"""


def read_options(paths: Sequence[Path]) -> tuple[dict[str, object], dict[str, Origin], list[str]]:
    """Values for the options of `rowhop snb run`, where each is set, and warnings.

    A later file wins.
    """
    keys = Properties(", ".join(map(str, paths)), *map(properties.read, paths), with_flag=False)
    known = [*_CONNECTION, *_OPTIONS, *_INTERLEAVES, *_OTHER_KEYS.split()]
    keys.check_keys([*known, *_FREQUENCIES.values(), *_SWITCHES.values()], "the official driver")
    if keys.text("mode", "execute_benchmark") != "execute_benchmark":
        raise keys.error("mode", "only execute_benchmark is a run. See `rowhop snb validate`")
    if keys.integer("skip", 0):
        raise keys.error("skip", "later inserts would lack their parents. Set it to 0")
    keys.warn(_CONNECTION, "not used; name the server with --dsn")
    keys.warn(_INTERLEAVES, "not used; a read's gap is its _freq times update_interleave")
    keys.warn(["results_dir"], "not used; the files go into the run's folder, or --out")
    name = keys.text("name", "LDBC")
    if "/" in name or "\0" in name:
        raise keys.error("name", "it begins the names of files, so it can hold no slash")
    enabled = [name for name, key in _SWITCHES.items() if keys.flag(key, True)]
    if not enabled:
        raise InputError(f"{paths[-1]} enables no operation. Set an _enable key to true.")
    frequencies = {n: keys.integer(key, low=1) for n, key in _FREQUENCIES.items() if key in keys}
    values: dict[str, object] = {
        **_DEFAULTS,
        "duration_s": FOREVER_S,
        "only": ",".join(enabled),
        "ldbc_results": True,
        "ldbc_name": name,
        "ldbc_unit": keys.choice("time_unit", TIME_UNITS, "MILLISECONDS"),
        "read_frequencies": frequencies,
    }
    key_of = {name: _FREQUENCIES[name] for name in frequencies}
    if _SCALE_FACTOR in keys:
        values["frequencies"] = factor = f"{keys.number(_SCALE_FACTOR):g}"
        if factor not in scale.SCALES:
            raise keys.error(_SCALE_FACTOR, f"use one of {', '.join(scale.SCALES)}")
        values["update_interleave_ms"] = scale.SCALES[factor].update_interleave_ms
        key_of["update_interleave_ms"] = _SCALE_FACTOR
    wanted = {key: field for key, field in _OPTIONS.items() if key in keys or field == "operations"}
    if keys.flag("ignore_scheduled_start_times", False):
        del values["tcr"]
        wanted.pop("time_compression_ratio", None)
    options = Given.nothing_of(RunOptions, SnbOptions).options
    for key, field in wanted.items():
        try:
            values[field], key_of[field] = parse_value(options[field], keys.text(key)), key
        except click.BadParameter as error:
            raise keys.error(key, error.message.rstrip(".")) from None
    origins = {name: Origin(keys.settings[key].origin, key) for name, key in key_of.items()}
    return values, origins, keys.warnings
