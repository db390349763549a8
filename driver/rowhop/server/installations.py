"""Finds the programs of PostgreSQL and pgbouncer: in PATH, conda, Homebrew and system packages."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rowhop.server.machine import Account
from rowhop_core.database import OLDEST_SERVER
from rowhop_core.errors import InputError, ServerError

_HOMEBREW = ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew")


def named() -> Path | None:
    """The folder in ROWHOP_PG_BIN."""
    given = os.environ.get("ROWHOP_PG_BIN")
    return Path(given).resolve() if given else None


def major_version(folder: Path) -> int:
    return _version(folder / "postgres")[0]


def build_in(folder: Path, account: Account) -> Path:
    """The folder with the programs of the build that is installed in `folder`, or is `folder`."""
    programs = (folder / "bin" if (folder / "bin").is_dir() else folder).resolve()
    version = _version(programs / "postgres")
    if not version or not (programs / "initdb").exists():
        raise InputError(
            f"{folder} holds no postgres and initdb that run. Name the folder in which PostgreSQL "
            "is installed, or its bin folder."
        )
    if version[0] < OLDEST_SERVER // 10000:
        raise InputError(f"{folder} has PostgreSQL {version[0]}. Use version 15 or later.")
    if not account.can_enter(programs):
        raise InputError(
            f"{programs} is closed to user id {account.uid}, who would run it. Install it "
            "elsewhere, or run rowhop as an ordinary user."
        )
    return programs


def checksum(programs: Path) -> str:
    """Tells two builds of one version apart, also if one replaced the other in its folder."""
    with (programs / "postgres").open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:8]


def postgres(major: int | None, account: Account) -> Path:
    """The folder with `postgres` and `initdb`, of one major version or else of any that will do.

    What PATH or the active conda environment offers comes first, and then the newest.
    """
    given = named()
    groups = [[given]] if given else [*([f] for f in _chosen()), list(_installed())]
    oldest, unsuitable = OLDEST_SERVER // 10000, []
    for group in groups:
        versions = {folder.resolve(): _version(folder / "postgres") for folder in group}
        for folder, version in sorted(versions.items(), key=lambda item: item[1], reverse=True):
            if not version or not (folder / "initdb").exists():
                continue
            if version[0] != (major or max(version[0], oldest)):
                unsuitable.append(f"{folder} has version {version[0]}.")
            elif not account.can_enter(folder):
                unsuitable.append(f"{folder} is closed to user id {account.uid}, who would run it.")
            else:
                return folder
    wanted = f"{major}, which made the private server's files," if major else f"{oldest} or later"
    where = f"in ROWHOP_PG_BIN ({given})" if given else "on this machine"
    raise ServerError(
        " ".join([f"PostgreSQL {wanted} is not installed {where}.", *dict.fromkeys(unsuitable)])
        + " Install it with `sudo apt-get install postgresql`, `brew install postgresql@18` or "
        "`conda install -c conda-forge postgresql`. Or set ROWHOP_PG_BIN to the folder that holds "
        "initdb, or name a running server with --dsn."
    )


def pgbouncer() -> tuple[Path, tuple[int, ...]]:
    """The program and its version."""
    # Debian puts it in /usr/sbin, which is not in an ordinary user's PATH.
    more = ["/usr/sbin", *(f"{prefix}/bin" for prefix in _homebrew_prefixes())]
    program = shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), *more]))
    if program and (version := _version(Path(program))):
        return Path(program), version
    raise ServerError(
        "--pooler needs pgbouncer, which is not installed. Install it with "
        "`sudo apt-get install pgbouncer` or `brew install pgbouncer`, or add its folder to PATH."
    )


def _chosen() -> Iterator[Path]:
    for folder in os.get_exec_path():
        if program := shutil.which("initdb", path=folder):
            yield Path(program).resolve().parent
    if active := os.environ.get("CONDA_PREFIX"):
        yield Path(active, "bin")


def _installed() -> Iterator[Path]:
    yield from Path("/usr/lib/postgresql").glob("*/bin")
    yield from Path("/usr").glob("pgsql-*/bin")
    for prefix in _homebrew_prefixes():
        yield from Path(prefix).glob("opt/postgresql*/bin")
    with suppress(OSError, RuntimeError, UnicodeDecodeError):
        environments = (Path.home() / ".conda" / "environments.txt").read_text().splitlines()
        yield from (Path(line, "bin") for line in environments if line.startswith("/"))


def _homebrew_prefixes() -> list[str]:
    return [prefix for prefix in (os.environ.get("HOMEBREW_PREFIX"), *_HOMEBREW) if prefix]


def _version(program: Path) -> tuple[int, ...]:
    """Empty if the program is not there or does not run."""
    try:
        printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ()
    match = re.search(r" (\d+(?:\.\d+)*)", printed.stdout)
    return tuple(map(int, match[1].split("."))) if match else ()
