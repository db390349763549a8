"""Unpacks a `.tar.zst` archive as a stream, refusing one that is damaged or unsafe."""

import io
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import zstandard

from rowhop_core.compression import WholeFrames
from rowhop_core.errors import InputError


def unpack(
    archive: Path,
    folder: Path,
    advance: Callable[[int], None],
    wanted: Callable[[str], bool] = lambda _: True,
) -> None:
    """Write the archive's regular files below `folder`; `advance` gets the bytes read."""
    try:
        with archive.open("rb") as source:
            stream = io.BufferedReader(WholeFrames(source, advance), 1 << 20)
            with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
                for member in tar:
                    if wanted(member.name):
                        _extract(archive, tar, member, folder)
            while stream.read(1 << 20):
                pass  # The checksum comes last.
    except (EOFError, tarfile.TarError, zstandard.ZstdError) as error:
        raise InputError(
            f"{archive} is truncated or is not a .tar.zst archive ({error}). Get a fresh copy."
        ) from None


def _extract(archive: Path, tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    name = PurePosixPath(member.name)
    if name.is_absolute() or ".." in name.parts:
        raise InputError(
            f"{archive} holds {member.name!r}, a path that leaves its folder. Pack it again."
        )
    if member.isdir():
        return
    content = tar.extractfile(member) if member.isfile() else None
    if content is None:
        raise InputError(
            f"{archive} holds {member.name!r}, which is a link or a device. "
            "Pack it again with regular files only, or unpack it and name the folder."
        )
    target = folder / name
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        shutil.copyfileobj(content, file, 1 << 20)
