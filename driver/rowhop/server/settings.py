"""Chooses the server's settings that a run records: all that can change a result, and no secret."""

import re
from contextlib import suppress
from typing import NamedTuple

import psycopg

from rowhop.config.models import Route
from rowhop_core import database
from rowhop_core.database import Connection

# Any other text, such as primary_conninfo, archive_command or an extension's, can hold a password.
_HARMLESS_TEXT = {
    "archive_library",
    "debug_io_direct",
    "default_table_access_method",
    "default_tablespace",
    "jit_provider",
    "local_preload_libraries",
    "log_destination",
    "search_path",
    "session_preload_libraries",
    "shared_preload_libraries",
    "synchronous_standby_names",
    "temp_tablespaces",
    "wal_consistency_checking",
}
# Every number and switch is recorded unless it is named here, so that those of a new version are.
# The names are matched because pg_settings translates its categories.
_LEFT_OUT = re.compile(
    r"""
    # How a session connects and logs in.
    port | bonjour | (unix_socket|tcp|ssl|krb|gss|scram)_\w+ | \w*password\w*
    | authentication_timeout | db_user_namespace | client_connection_check_interval
    # Where the log goes, how values are printed, and where a recovery stops.
    | syslog_\w+ | log_file_mode | log_\w*rotation\w* | IntervalStyle | xml\w+ | recovery_target\w*
    # What follows from the version, from other settings, or from the shell that started the server.
    | server_version_num | shared_memory_size\w* | num_os_semaphores | data_directory_mode
    | max_stack_depth
    # What the run's own options set, and what ends only a session that is idle.
    | (default_)?transaction_(isolation|read_only) | transaction_deferrable | statement_timeout
    | idle_\w*session_timeout
    """,
    re.VERBOSE,
)
_QUERY = """
    SELECT name, current_setting(name), vartype = 'string',
        source NOT IN ('default', 'override') AND setting IS DISTINCT FROM boot_val
    FROM pg_settings
"""
# A setting until version 15, and since then only a property of the database.
_COLLATION = "SELECT datcollate FROM pg_database WHERE datname = current_database()"


class Settings(NamedTuple):
    values: dict[str, str]
    changed: list[str]
    """The names of those that are not at PostgreSQL's built-in default."""


def read(conn: Connection, route: Route | None = None) -> Settings:
    """As clients on that route have them, without those that the role cannot see."""
    # PL/pgSQL's settings appear once a session has used it, which this one may or may not have.
    with suppress(psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedObject):
        conn.execute("DO 'BEGIN END'")
    with conn.transaction(force_rollback=True):
        if route and route.mode == "transaction":
            # Shared sessions do not get the settings that the kit gives to its own.
            conn.execute(
                "SELECT set_config(name, NULL, true) FROM pg_settings WHERE name = ANY (%s)"
                " AND name <> 'statement_timeout'",
                [[*database.SETTINGS, "transaction_timeout"]],
            )
        rows = conn.execute(_QUERY).fetchall()
    values, changed = {"lc_collate": database.scalar(conn, _COLLATION)}, []
    for name, value, is_text, is_changed in rows:
        if name in _HARMLESS_TEXT or not (is_text or _LEFT_OUT.fullmatch(name)):
            values[name] = value
            if is_changed:
                changed.append(name)
    return Settings(dict(sorted(values.items())), sorted(changed))
