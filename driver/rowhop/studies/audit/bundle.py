"""The supplementary materials of an audit: SQL, configuration, logs and results in one archive."""

import io
import json
import tarfile
import time
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path

from rowhop.server.postgres import PrivateServer
from rowhop.studies.audit.findings import Audit
from rowhop_core.errors import without_passwords

NAME = "supplementary.tar.gz"


def write(
    audit: Audit, sql: Mapping[str, Path], server: PrivateServer | None, log_from: int
) -> list[str]:
    """Return the archive's top-level names."""
    folder, code = Path(audit.folder), Path(str(files("rowhop")))
    paths = {
        **{f"sql/{name}": path for name, path in sql.items()},
        "acid-tests": code / "studies" / "acid",
        "results/audit.json": folder / "audit.json",
        "results/run": folder / "run",
    }
    with tarfile.open(folder / NAME, "w:gz", compresslevel=3, dereference=True) as archive:
        for name, path in paths.items():
            if path.exists():
                archive.add(path, name, filter=lambda i: None if "__pycache__" in i.name else i)
        for name, text in _texts(audit, server, log_from):
            entry, content = tarfile.TarInfo(name), without_passwords(text).encode()
            entry.size, entry.mtime = len(content), int(time.time())
            archive.addfile(entry, io.BytesIO(content))
        return sorted({"/".join(name.split("/")[:2]) for name in archive.getnames()})


def _texts(audit: Audit, server: PrivateServer | None, log_from: int) -> Iterator[tuple[str, str]]:
    yield "configuration/system.json", json.dumps(audit.system.as_json(), indent=2)
    if audit.run:
        yield "configuration/run-options.json", json.dumps(audit.run.options, indent=2)
    if server:
        for name in ("postgresql.conf", "postgresql.auto.conf"):
            yield f"configuration/{name}", (server.data / name).read_text(errors="replace")
        with server.log.open("rb") as log:
            log.seek(log_from)
            yield "logs/postgres.log", log.read().decode(errors="replace")
