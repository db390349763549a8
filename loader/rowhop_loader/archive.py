"""Unpacks a tar or zip archive, refusing one that is damaged or unsafe."""

import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, Self, TypeAlias

from rowhop_core import compression
from rowhop_core.errors import InputError

_SUFFIXES = {
    **{suffix: suffix for suffix in (".zst", ".gz", ".bz2", ".xz", ".tar", ".zip")},
    ".tzst": ".zst",
    ".tgz": ".gz",
    ".tbz": ".bz2",
    ".tbz2": ".bz2",
    ".txz": ".xz",
}
_Members: TypeAlias = Iterator[tuple[str, IO[bytes] | None]]
"""Each name, with the content if it is that of a regular file."""


class _Member(tarfile.TarInfo):
    """tarfile takes a damaged or cut header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ in ("EOFHeaderError", "EmptyHeaderError"):
                raise
            raise EOFError(error) from None


def unpack(
    archive: Path,
    folder: Path,
    advance: Callable[[int], None],
    wanted: Callable[[str], bool] = lambda _: True,
) -> None:
    """Write the archive's regular files below `folder`; `advance` gets the bytes read."""
    suffix, shown = _SUFFIXES.get(archive.suffix.lower()), 0
    try:
        with archive.open("rb") as source:
            members = _of_zip(source) if suffix == ".zip" else _of_tar(source, suffix or ".zst")
            for name, content in members:
                if wanted(name):
                    _extract(archive, name, content, folder)
                advance(max(0, source.tell() - shown))
                shown = max(shown, source.tell())
    except RuntimeError as error:  # A zip that is encrypted, or packed by an unknown method.
        raise InputError(f"Cannot read {archive}: {error}. Unpack it first.") from None
    except (*compression.DAMAGE, tarfile.TarError, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        if not suffix:
            raise InputError(
                f"{archive} is not a folder, or an archive that rowhop opens: .zip, or .tar, alone "
                "or with .zst, .gz, .bz2 or .xz. Unpack it, and name the folder."
            ) from None
        kind = suffix if suffix in (".tar", ".zip") else f".tar{suffix}"
        raise InputError(
            f"{archive} is truncated or is not a {kind} archive ({error}). If its name is wrong, "
            "correct that; otherwise get a fresh copy."
        ) from None


def _of_tar(source: BinaryIO, suffix: str) -> _Members:
    stream = compression.decompressing(source, suffix)
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16, tarinfo=_Member) as tar:
        for member in tar:
            if not member.isdir():
                yield member.name, tar.extractfile(member) if member.isfile() else None
    # The checksum comes last. A tar that is cut between two files lacks only its closing zeros.
    rest = sum(map(len, iter(lambda: stream.read(1 << 20), b"")))
    if suffix == ".tar" and not rest and source.tell() <= tar.offset:
        raise EOFError("it ends too early")


def _of_zip(source: BinaryIO) -> _Members:
    with zipfile.ZipFile(source) as packed:
        for member in packed.infolist():
            name = member.filename.replace("\\", "/")  # As Windows PowerShell 5 writes them.
            if not name.endswith("/"):
                with packed.open(member) as content:
                    yield name, content


def _extract(archive: Path, member: str, content: IO[bytes] | None, folder: Path) -> None:
    name = PurePosixPath(member)
    if name.is_absolute() or ".." in name.parts:
        raise InputError(
            f"{archive} holds {member!r}, a path that leaves its folder. Pack it again."
        )
    if content is None:
        raise InputError(
            f"{archive} holds {member!r}, which is a link or a device. "
            "Pack it again with regular files only, or unpack it and name the folder."
        )
    target = folder / name
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        shutil.copyfileobj(content, file, 1 << 20)
