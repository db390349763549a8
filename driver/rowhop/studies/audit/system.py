"""What an audit discloses of the machine, the server, its schema and its price."""

import os
import platform
import re
import shutil
from collections import defaultdict
from contextlib import suppress
from datetime import date, time
from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import BaseModel, Field

from rowhop.config import presets
from rowhop.server import machine, telemetry
from rowhop.studies.audit.findings import COSTS, AuditLoad, ServerBuild, System
from rowhop_core import database
from rowhop_core.database import Connection, scalar
from rowhop_core.home import home
from rowhop_loader import routines
from rowhop_loader.manifest import Loaded

_Cost: TypeAlias = Annotated[
    float | None, Field(strict=True, ge=0, description="the price for three years, as a number")
]
_Words: TypeAlias = Annotated[
    str | float | date | time | None, Field(description="one text, in quotes")
]


class _Pricing(BaseModel, allow_inf_nan=False):
    sponsor: _Words = None
    provider: _Words = None
    region: _Words = None
    machine: _Words = None
    storage: _Words = None
    network: _Words = None
    available: _Words = None
    currency: _Words = None
    hardware: _Cost = None
    licence: _Cost = None
    support: _Cost = None


def describe(dsn: str) -> System:
    system = platform.platform()
    with suppress(OSError):
        system = f"{platform.freedesktop_os_release()['PRETTY_NAME']}; {system}"
    with database.connect(dsn) as conn:
        build = scalar(conn, "SELECT version()")
        extensions = dict[str, str](conn.execute("SELECT extname, extversion FROM pg_extension"))
        server = telemetry.describe(conn).extended(ServerBuild, build=build, extensions=extensions)
    disk = shutil.disk_usage(next(path for path in (home(), *home().parents) if path.exists()))
    return System(
        machine={
            "processor": machine.processor(),
            "cores": os.cpu_count(),
            "memory, MiB": machine.memory_mb(),
            "disk, GiB": disk.total >> 30,
            "operating system": system,
        },
        server=server,
    )


def describe_load(conn: Connection, schema: str, loaded: Loaded) -> AuditLoad:
    indexes = conn.execute(
        "SELECT pg_get_indexdef(oid) FROM pg_class WHERE relnamespace = %s::regnamespace"
        " AND relkind IN ('i', 'I') AND NOT relispartition ORDER BY relname",
        [schema],
    ).fetchall()
    derived = conn.execute(
        """
        SELECT concat_ws('.', c.relname, a.attname), d.description
        FROM pg_description AS d
        JOIN pg_class AS c ON c.oid = d.objoid AND d.classoid = 'pg_class'::regclass
        LEFT JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum = d.objsubid
        WHERE c.relnamespace = %s::regnamespace AND NOT c.relispartition
            AND d.description ~* 'derived'
        ORDER BY 1
        """,
        [schema],
    ).fetchall()
    by_setting, thresholds = defaultdict[str, list[str]](list), {}
    for routine in routines.of_schema(conn, schema):
        for setting in routine.settings:
            by_setting[setting].append(routine.name)
        if stated := re.findall(r"-- Threshold: (.+)", routine.body):
            thresholds[routine.name] = stated
    kept = ("layout", "loaded_at", "source", "rows", "steps")
    return AuditLoad(
        seconds=round(loaded.seconds, 3),
        **{key: getattr(loaded.manifest, key) for key in kept},
        database_bytes=scalar(conn, "SELECT pg_database_size(current_database())"),
        indexes=[text for (text,) in indexes],
        derived=dict(derived),
        routine_settings={setting: len(names) for setting, names in sorted(by_setting.items())},
        routines_by_setting=dict(sorted(by_setting.items())),
        thresholds=thresholds,
    )


def read_pricing(path: Path) -> dict[str, float | str]:
    table = presets.load_toml(path)
    pricing = presets.validated(_Pricing, table, path)
    return {key: getattr(pricing, key) if key in COSTS else str(table[key]) for key in table}
