"""What this machine offers a private server: its memory, and an account to run as."""

import os
import platform
import pwd
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rowhop_core.errors import ServerError

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @property
    def is_another(self) -> bool:
        return self.uid != os.geteuid()

    def own(self, path: Path) -> None:
        if self.is_another:
            os.chown(path, self.uid, self.gid)

    def switch(self) -> dict[str, object]:
        """The arguments that make `subprocess` run a program as this account."""
        return {"user": self.uid, "group": self.gid, "extra_groups": []} if self.is_another else {}

    def can_enter(self, folder: Path) -> bool:
        """Whether the permission bits of every folder on the way let this account through."""
        if not self.is_another:
            return True
        for step in (folder, *folder.parents):
            info = step.stat()
            bit = 0o100 if info.st_uid == self.uid else 0o010 if info.st_gid == self.gid else 1
            if not info.st_mode & bit:
                return False
        return True


def server_account(data: Path | None = None) -> Account:
    """The current user; or for root, whom PostgreSQL refuses, an unprivileged one."""
    if os.geteuid() != 0:
        return Account(os.geteuid(), os.getegid())
    if data and data.exists() and data.stat().st_uid != 0:
        return Account(data.stat().st_uid, data.stat().st_gid)
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            return Account(entry.pw_uid, entry.pw_gid)
    raise ServerError(
        "PostgreSQL does not run as root, and there is no user postgres or nobody to run it as. "
        "Create one, or run rowhop as an ordinary user."
    )


def processor() -> str:
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return named[1]
    return platform.processor() or platform.machine()


def memory_mb() -> int:
    """Physical memory, or the container's limit where that is lower."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits) >> 20
