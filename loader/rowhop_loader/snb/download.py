"""Downloads a file into a cache, carrying on from where an earlier try stopped."""

import base64
import hashlib
import http.client
import re
import ssl
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from rowhop_core import locks
from rowhop_core.errors import InputError, ServerError
from rowhop_core.progress import Progress, Steps

_TIMEOUT_S = 30
_TRIES = 4
"""In a row without a byte more."""
_FIRST_PAUSE_S = 0.25
_BLOCK_BYTES = 1 << 18
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class NotThereError(InputError):
    """The server has no such file, or will not say."""

    def __init__(self, message: str, *, refused: bool = False) -> None:
        super().__init__(message)
        self.refused = refused


class Site:
    """A base address, with a cache of its own: a mirror's files never stand in for another's."""

    def __init__(self, url: str, cache: Path) -> None:
        try:
            parts = urlsplit(url.strip())
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        # A password with a slash or the like in it would otherwise end up in the path.
        if not usable or parts.query or parts.fragment or "@" in parts.path:
            raise InputError(
                "--mirror is not an address like https://host/path; it is not shown, as it may "
                "hold a password. Percent-encode any special characters in a name or a password."
            )
        host = parts.netloc.rpartition("@")[2]
        self.url = f"{parts.scheme}://{host}{quote(parts.path.rstrip('/'), safe='/%')}"
        """Without any name and password."""
        self.cache = cache / hashlib.sha256(self.url.encode()).hexdigest()[:12]
        self._login = None
        if parts.username is not None:
            pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._login = "Basic " + base64.b64encode(pair.encode()).decode()

    def cached(self, path: str) -> Path:
        """Where the file is once it is complete."""
        return self.cache / path.rpartition("/")[2]

    def get(self, path: str, progress: Progress) -> Path:
        target = self.cached(path)
        if target.exists():
            progress.note(f"Using {target.name} from the cache.")
            return target
        self.cache.mkdir(parents=True, exist_ok=True)
        with locks.held(self.cache / ".lock", create=True):
            if not target.exists():
                self._download(path, target, progress)
        return target

    def _download(self, path: str, target: Path, progress: Progress) -> None:
        url, partial = f"{self.url}/{path}", _Partial(target)
        failures = most = 0
        while True:
            try:
                self._carry_on(url, partial, progress)
                partial.finish()
                return
            except urllib.error.HTTPError as error:
                error.close()
                cause = f"HTTP {error.code} {error.reason}"
                if error.code in (403, 404, 410):  # Object stores say 403 for a missing file.
                    raise NotThereError(f"{url}: {cause}.", refused=error.code == 403) from None
                if error.code == 416:
                    partial.discard()
                elif error.code < 500 and error.code not in (408, 429):
                    raise ServerError(f"{url}: {cause}. Check --mirror and its login.") from None
            except urllib.error.URLError as error:
                cause = str(error.reason)
            except (ConnectionError, TimeoutError, ssl.SSLError, http.client.HTTPException) as e:
                cause = str(e) or type(e).__name__
            failures = 1 if partial.size > most else failures + 1
            most = max(most, partial.size)
            if failures >= _TRIES:
                kept = f" to carry on from byte {partial.size:,}" if partial.size else ""
                raise ServerError(
                    f"Cannot download {url}: {cause}. Run the command again{kept}, name another "
                    "address with --mirror, or use `rowhop snb generate`."
                )
            time.sleep(_FIRST_PAUSE_S * 2 ** (failures - 1))

    def _carry_on(self, url: str, partial: "_Partial", progress: Progress) -> None:
        request = urllib.request.Request(url, headers={"User-Agent": "rowhop"})
        if self._login:
            request.add_unredirected_header("Authorization", self._login)
        if partial.size:
            request.add_header("Range", f"bytes={partial.size}-")
            if partial.version:
                request.add_header("If-Range", partial.version)
        with urllib.request.urlopen(request, timeout=_TIMEOUT_S) as reply:
            tag = reply.headers.get("ETag", "W/")
            version = reply.headers.get("Last-Modified", "") if tag.startswith("W/") else tag
            if reply.status == 206:
                match = _CONTENT_RANGE.fullmatch(reply.headers.get("Content-Range", ""))
                if not match or int(match[1]) != partial.size or version != partial.version:
                    partial.discard()
                    raise ConnectionError("the file has changed, or the wrong part of it came")
                total: int | None = int(match[2])
                progress.note(f"Resuming {url} at byte {partial.size:,}.")
            else:
                total = reply.length
                partial.restart(version)
                progress.note(f"Downloading {url}")
            with Steps(progress).timed("download", total), partial.file.open("ab") as file:
                progress.advance(partial.size)
                while block := reply.read1(_BLOCK_BYTES):
                    file.write(block)
                    progress.advance(len(block))
                if total is not None and file.tell() < total:
                    raise ConnectionError("the connection closed early")


class _Partial:
    """An unfinished file, and the server's name for the version of which it is the start."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self.file = target.with_name(target.name + ".part")
        self._note = target.with_name(target.name + ".version")

    @property
    def size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    @property
    def version(self) -> str:
        return self._note.read_text("utf-8") if self._note.exists() else ""

    def restart(self, version: str) -> None:
        self.file.write_bytes(b"")
        self._note.write_text(version, "utf-8")

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)
        self._note.unlink(missing_ok=True)

    def finish(self) -> None:
        self.file.rename(self._target)
        self.discard()
