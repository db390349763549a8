"""The pinned releases, each a folder beside this file."""

import json
import tarfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ORIGIN = Path("/tmp/rowhop-release")
"""The folder in which the stored files were made, and which they name."""
HOST = "example-host"


@dataclass(frozen=True)
class Release:
    folder: Path

    def facts(self, kind):
        return (self.folder / f"{kind}.txt").read_text().splitlines()

    @property
    def candidates(self):
        return json.loads((self.folder / "candidates.json").read_text())

    def unpack(self, target, *names):
        """The stored files and folders with these names."""
        with tarfile.open(self.folder / "stored.tar.xz") as tar:
            for member in tar:
                if member.isfile() and member.name.split("/")[0] in names:
                    (target / member.name).parent.mkdir(parents=True, exist_ok=True)
                    (target / member.name).write_bytes(tar.extractfile(member).read())
        return target


RELEASES = [Release(path.parent) for path in sorted(HERE.glob("*/stored.tar.xz"))]
