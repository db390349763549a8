"""Unpacks a `.tar.zst` archive as a stream, refusing one that is damaged or unsafe."""

import io
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import zstandard

from rowhop_core.errors import InputError

# Small, because a few kilobytes of zstd can stand for many megabytes.
_READ_BYTES = 16 * 1024


class _WholeFrames(io.RawIOBase):
    """Decompresses, and raises at a cut-off frame, where zstandard's own reader just ends."""

    def __init__(self, source: BinaryIO, advance: Callable[[int], None]) -> None:
        self._source, self._advance = source, advance
        self._decompressor = zstandard.ZstdDecompressor(max_window_size=2**31)
        self._frame = self._decompressor.decompressobj()
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while not self._ready:
            packed = self._frame.unused_data if self._frame.eof else b""
            if not packed:
                packed = self._source.read(_READ_BYTES)
                self._advance(len(packed))
            if not packed:
                if self._frame.eof:
                    return 0
                raise EOFError("it ends too early")
            if self._frame.eof:
                self._frame = self._decompressor.decompressobj()
            self._ready = memoryview(self._frame.decompress(packed))
        size = min(len(buffer), len(self._ready))
        buffer[:size] = self._ready[:size]
        self._ready = self._ready[size:]
        return size


def unpack(
    archive: Path,
    folder: Path,
    advance: Callable[[int], None],
    wanted: Callable[[str], bool] = lambda _: True,
) -> None:
    """Write the archive's regular files below `folder`; `advance` gets the bytes read."""
    try:
        with archive.open("rb") as source:
            stream = io.BufferedReader(_WholeFrames(source, advance), 1 << 20)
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
