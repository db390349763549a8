"""Refuses an address of the index, Redis or Dask whose password would be taken for its host."""

from rowhop_core import urls
from rowhop_core.errors import InputError

# The characters that end a password: for SQLAlchemy, and for urllib, which redis-py uses.
INDEX_CUTS_AT = "@"
CACHE_CUTS_AT = "/?#"


def check_index(url: str) -> None:
    if urls.cuts_password(url, INDEX_CUTS_AT):
        raise _malformed("The index (--index or ROWHOP_INDEX)", urls.ESCAPES)


def check_cache(url: str) -> None:
    if urls.cuts_password(url, CACHE_CUTS_AT):
        raise _malformed("--cache-url", urls.ESCAPES)


def check_scheduler(address: str) -> None:
    if "@" in address:
        raise _malformed("--scheduler", "Write tcp://host:port, without a user or a password.")


def _malformed(what: str, remedy: str) -> InputError:
    return InputError(f"{what} is malformed; it is not shown, as it may hold a password. {remedy}")
