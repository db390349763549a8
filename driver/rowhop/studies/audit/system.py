"""What an audit discloses of the machine, the server, its schema and its price."""

import math
import os
import platform
import re
import shutil
from contextlib import suppress
from pathlib import Path

from rowhop.config import presets
from rowhop.server import machine, telemetry
from rowhop.studies.audit.findings import Schema, ServerBuild, System
from rowhop_core import database
from rowhop_core.database import Connection, scalar
from rowhop_core.errors import InputError
from rowhop_core.home import home

_WORDS = ("sponsor", "provider", "region", "machine", "storage", "network", "available", "currency")
COSTS = ("hardware", "licence", "support")


def describe(dsn: str) -> System:
    processor, system = platform.processor(), platform.platform()
    with suppress(OSError):
        named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = named[1] if named else processor
        system = f"{platform.freedesktop_os_release()['PRETTY_NAME']}; {system}"
    with database.connect(dsn) as conn:
        server = telemetry.describe(conn).extended(
            ServerBuild,
            build=scalar(conn, "SELECT version()"),
            extensions=dict(
                conn.execute("SELECT extname, extversion FROM pg_extension").fetchall()
            ),
        )
    disk = shutil.disk_usage(next(path for path in (home(), *home().parents) if path.exists()))
    return System(
        machine={
            "processor": processor,
            "cores": os.cpu_count(),
            "memory, MiB": machine.memory_mb(),
            "disk, GiB": disk.total >> 30,
            "operating system": system,
        },
        server=server,
    )


def schema(conn: Connection, name: str) -> Schema:
    indexes = conn.execute(
        "SELECT pg_get_indexdef(oid) FROM pg_class WHERE relnamespace = %s::regnamespace"
        " AND relkind IN ('i', 'I') AND NOT relispartition ORDER BY relname",
        [name],
    ).fetchall()
    derived = conn.execute(
        """
        SELECT concat_ws('.', c.relname, a.attname), d.description
        FROM pg_description AS d
        JOIN pg_class AS c ON c.oid = d.objoid AND d.classoid = 'pg_class'::regclass
        LEFT JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum = d.objsubid
        WHERE c.relnamespace = %s::regnamespace AND d.description ~* 'derived'
        ORDER BY 1
        """,
        [name],
    ).fetchall()
    settings = conn.execute(
        "SELECT setting, count(*) FROM pg_proc, unnest(proconfig) AS setting"
        " WHERE pronamespace = %s::regnamespace GROUP BY 1 ORDER BY 1",
        [name],
    ).fetchall()
    return Schema(
        database_bytes=scalar(conn, "SELECT pg_database_size(current_database())"),
        indexes=[text for (text,) in indexes],
        derived=dict(derived),
        routine_settings=dict(settings),
    )


def read_pricing(path: Path) -> dict[str, float | str]:
    keys, pricing = [*_WORDS, *COSTS], dict[str, float | str]()
    hint = f"The keys are {', '.join(keys)}."
    for key, value in presets.by_option(presets.load_toml(path), keys, str(path), hint).items():
        if key in COSTS:
            if isinstance(value, bool) or not (
                isinstance(value, int | float) and 0 <= value < math.inf
            ):
                raise InputError(
                    f"{path}, key {key!r}: expected the price for three years, as a number."
                )
            pricing[key] = value
        elif isinstance(value, list | dict):
            raise InputError(f"{path}, key {key!r}: expected one text, in quotes.")
        else:
            pricing[key] = str(value)
    return pricing
