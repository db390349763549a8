"""Drives a built checkout of LDBC's PostgreSQL implementation, through its own files."""

import json
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import click
import javaproperties
from psycopg import sql
from psycopg.types.numeric import Int4, Int8

from benchmarks.stage import HOST, ROLE, Ran, Stage
from rowhop.suites.snb.operations import OPERATIONS, Operation
from rowhop.suites.snb.workload import inputs
from rowhop_core import database
from rowhop_core.errors import InputError, RowhopError
from rowhop_loader.snb import datagen, folders, sizes

DATABASE = "ldbc"
_WRITTEN = "ldbc_written"
_SCRIPTS = ("schema", "load", "schema_constraints", "schema_foreign_keys")
_INTEGERS = {"int8": Int8, "int4": Int4}


@dataclass(frozen=True)
class LdbcPeer:
    stage: Stage
    checkout: Path
    data: Path

    def __post_init__(self) -> None:
        if not list(self.checkout.glob("postgres/target/postgres-*-SNAPSHOT.jar")):
            raise InputError(f"{self.checkout} is not a built ldbc_snb_interactive_v1_impls.")

    def load(self) -> float:
        """Seconds for what its loader does. The vacuum that follows is a gift, and not counted."""
        tables = sql.quote(str(folders.tables_root(self.data).resolve()))[:-1]
        self.stage.drop(DATABASE)
        self.stage.settle()
        with database.connect(self.stage.dsn(DATABASE)) as conn:
            started = time.monotonic()
            for name in _SCRIPTS:
                script = (self.checkout / "postgres" / "ddl" / f"{name}.sql").read_text("utf-8")
                # Datagen quotes nothing. The server reads the files itself, which is faster.
                script = script.replace(" CSV HEADER", r" CSV HEADER QUOTE E'\b'")
                conn.execute(script.replace("'/data", tables))
            conn.execute("ANALYZE")
            seconds = time.monotonic() - started
            conn.execute("VACUUM")
        self.stage.mark(DATABASE, (self.checkout, self.data))
        return seconds

    def ensure_loaded(self) -> None:
        if not self.stage.holds(DATABASE, (self.checkout, self.data)):
            self.load()

    def call(self, read: Operation, values: Sequence[Any]) -> tuple[str, dict[str, Any]]:
        """Its SQL for a complex read, and the arguments with the types that JDBC gives them."""
        path = self.checkout / "postgres" / "queries" / f"interactive-complex-{read.name[2:]}.sql"
        query = re.sub(r"/\*.*?\*/", "", path.read_text("utf-8"), flags=re.DOTALL)
        named = {
            argument.name: _INTEGERS.get(argument.kind.sql_type, lambda value: value)(value)
            for argument, value in zip(read.arguments, values, strict=True)
        }
        query = re.sub(rf"(?<!:):({'|'.join(named)})\b", r"%(\1)s", query.replace("%", "%%"))
        return query.strip("; \n"), named

    def mix(self, threads: int, operations: int, persons: int) -> float:
        """Operations a second of its driver, unscheduled, on a fresh copy of the data."""
        self.stage.copy(DATABASE, _WRITTEN)
        self.stage.prewarm(_WRITTEN, "public")
        folder = Path(tempfile.mkdtemp(dir=self.stage.folder))
        try:
            settings = self._settings(folder, persons) | {
                "thread_count": str(threads),
                "operation_count": str(operations),
                "warmup": str(operations // 5),
            }
            (folder / "run.properties").write_text(javaproperties.dumps(settings), "ascii")
            ran = self._driver(folder, "-P", "run.properties")
            results = folder / "peer-results.json"
            if not results.exists() or "Exception" in ran.output + ran.errors:
                raise RowhopError(f"The LDBC driver failed:\n{ran.output[-2000:]}")
            return float(json.loads(results.read_text())["throughput"])
        finally:
            shutil.rmtree(folder)
            self.stage.drop(_WRITTEN)

    def validate(self, name: str, file: Path) -> bool:
        """Its validate mode on our database, through the files in configs/ldbc-driver."""
        shipped = Path(str(files("rowhop") / "configs" / "ldbc-driver"))
        with tempfile.TemporaryDirectory(dir=self.stage.folder) as folder:
            settings = javaproperties.loads(
                (self.checkout / "postgres/driver/validate.properties").read_text()
            )
            settings |= javaproperties.loads((shipped / "rowhop.properties").read_text())
            settings |= self._login(name) | {
                "queryDir": str(shipped / "queries"),
                "validate_database": str(shutil.copy(file, folder)),
                "ldbc.snb.interactive.parameters_dir": str(folders.parameters_folder(self.data)),
                "ldbc.snb.interactive.scale_factor": "1",
            }
            Path(folder, "run.properties").write_text(javaproperties.dumps(settings), "ascii")
            output = self._driver(Path(folder), "-P", "run.properties").output
        click.echo(output[max(0, output.rfind("Validation Result") - 200) :][:4000])
        return "Validation Result: PASS" in output  # It exits 0 either way.

    def _driver(self, folder: Path, *arguments: str) -> Ran:
        [jar] = self.checkout.glob("postgres/target/postgres-*-SNAPSHOT.jar")
        java = ["java", "--add-exports", "java.base/sun.nio.ch=ALL-UNNAMED", "-cp", jar]
        return self.stage.run([*java, "org.ldbcouncil.snb.driver.Client", *arguments], folder)

    def _login(self, name: str) -> dict[str, str]:
        return {
            "endpoint": f"jdbc:postgresql://{HOST}:{self.stage.port}/{name}",
            "databaseName": name,
            "user": ROLE,
            "password": self.stage.password,
        }

    def _settings(self, folder: Path, persons: int) -> dict[str, str]:
        home, found = self.checkout / "postgres", datagen.recognise(self.data)
        assert found.updates
        shipped = javaproperties.loads((home / "driver" / "benchmark.properties").read_text())
        if sum(key.endswith("_enable") and on == "true" for key, on in shipped.items()) != len(
            OPERATIONS
        ):
            raise InputError(f"{home}/driver/benchmark.properties does not enable all operations.")
        workload = {
            "updates_dir": found.updates,
            "parameters_dir": found.parameters,
            "scale_factor": f"{max(1.0, float(sizes.nearest(persons))):g}",
            "update_interleave": inputs.read_interleave_ms(found.updates),
        }
        return {
            **shipped,
            **{f"ldbc.snb.interactive.{key}": str(value) for key, value in workload.items()},
            **self._login(_WRITTEN),
            "queryDir": str(home / "queries"),
            "name": "peer",
            "results_dir": str(folder),
            "status": "60",
            "ignore_scheduled_start_times": "true",
        }
