"""Opens a compressed file as a stream, by the suffix of its name."""

import bz2
import gzip
import io
import lzma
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

# Small, because a few kilobytes of zstd can stand for many megabytes.
_READ_BYTES = 16 * 1024


class WholeFrames(io.RawIOBase):
    """Decompresses zstd, and raises at a cut-off frame, where zstandard's own reader just ends."""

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


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader]:
    """Unpacks `.gz`, `.bz2`, `.xz`, `.zst` and a `.zip` of one file. Others stay as they are."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        stream: object = file
        match path.suffix.lower():
            case ".gz":
                stream = stack.enter_context(gzip.open(file))
            case ".bz2":
                stream = stack.enter_context(bz2.open(file))
            case ".xz":
                stream = stack.enter_context(lzma.open(file))
            case ".zst":
                stream = io.BufferedReader(WholeFrames(file, lambda _: None))
            case ".zip":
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
