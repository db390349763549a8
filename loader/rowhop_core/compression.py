"""Opens a compressed file as a stream, by the suffix of its name."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import zstandard

from rowhop_core.errors import InputError

DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstandard.ZstdError)
"""What reading a damaged file raises, besides an OSError that has no number."""

PACKED = r"(?i:\.(?:gz|bz2|xz|zst|zip))"
"""A pattern for the suffixes that `unpacked` knows."""

# Small, because a few kilobytes of zstd can stand for many megabytes.
_READ_BYTES = 16 * 1024


class WholeFrames(io.RawIOBase):
    """Decompresses zstd, and raises at a cut-off frame, where zstandard's own reader just ends."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source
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


def is_packed(path: Path) -> bool:
    return re.fullmatch(PACKED, path.suffix) is not None


def plain_name(path: Path) -> str:
    """The name that the file has once it is unpacked."""
    return path.stem if is_packed(path) else path.name


def decompressing(file: BinaryIO, suffix: str) -> io.BufferedReader:
    """What a `.gz`, `.bz2`, `.xz` or `.zst` file holds. Any other is read as it is."""
    readers: dict[str, Callable[[BinaryIO], object]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zst": lambda source: io.BufferedReader(WholeFrames(source), 1 << 20),
    }
    return cast(io.BufferedReader, readers[suffix](file) if suffix in readers else file)


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader]:
    """Also unpacks a `.zip` of one file."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        stream: object = stack.enter_context(decompressing(file, path.suffix.lower()))
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file))
            try:
                stream = stack.enter_context(archive.open(_only_member(path, archive)))
            except RuntimeError as error:  # It is encrypted, or packed by an unknown method.
                raise InputError(f"Cannot read {path}: {error}. Unpack it first.") from None
        yield cast(io.BufferedReader, stream)


def _only_member(path: Path, archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files, not one. Unpack it, and name the file.")
    return names[0]
