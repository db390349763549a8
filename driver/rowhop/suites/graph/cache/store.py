"""One run's keys in Redis. `store.lua` holds the rules of expiry, eviction and retention."""

import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from rowhop.config import addresses
from rowhop.suites.graph.options import CacheOptions
from rowhop_core import urls
from rowhop_core.errors import InputError, ServerError

try:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry
except ImportError:
    raise InputError("--cache needs the Redis client: pip install 'rowhop[cache]'.") from None

_PATIENCE_S = 5


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    prefix: str


class CacheStore:
    """A connection to the run's keys, which threads may share."""

    def __init__(self, address: Address) -> None:
        self._url, self._prefix = address.url, address.prefix
        addresses.check_cache(address.url)
        try:
            self._redis: Any = redis.Redis.from_url(
                address.url,
                protocol=2,
                socket_timeout=_PATIENCE_S,
                socket_connect_timeout=_PATIENCE_S,
                retry=Retry(NoBackoff(), 0),
                max_connections=10_000,
            )
        except ValueError:
            raise InputError(
                "--cache-url is not shown, as it may hold a password, but it is neither "
                "redis://host:port/0 nor unix:///path, with special characters encoded."
            ) from None
        self._redis.connection_pool.connection_kwargs["decode_responses"] = False  # Over the URL.
        self._script = self._redis.register_script(
            (files("rowhop.suites.graph.cache") / "store.lua").read_text()
        )

    def do(self, action: str, *arguments: str | float) -> Any:
        with _reported(self._url):
            return self._script([self._prefix], [action, *arguments])

    def close(self) -> None:
        self._redis.close()

    @staticmethod
    @contextmanager
    def empty(url: str, options: CacheOptions, lease_s: float) -> Iterator[tuple[Address, str]]:
        """A prefix that no run has used, and Redis's version. Its keys go when the block ends."""
        address = Address(url, f"rowhop:{secrets.token_hex(8)}:")
        cache = CacheStore(address)
        client, run = cache._redis, f"{address.prefix}run"
        try:
            with _reported(url):
                version = str(client.info("server")["redis_version"])
                settings = {
                    "began": client.time()[0],
                    "size": options.cache_size,
                    "ttl": options.cache_ttl_s * 1000,
                    "lrfu": int(options.frequency_aware),
                    "lease": math.ceil(lease_s * 1000),
                }
                client.pipeline().hset(run, mapping=settings).expire(run, 3600).execute()
            yield address, version
        finally:
            with suppress(redis.RedisError, TypeError):
                client.unlink(run)  # Nothing can be added from here on.
                cursor = None
                while cursor != 0:
                    cursor, keys = client.scan(cursor or 0, f"{address.prefix}*", 1000)
                    if keys:
                        client.unlink(*keys)
            cache.close()


@contextmanager
def _reported(url: str) -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, TypeError) as error:  # TypeError is for an unknown option in the URL.
        cause = str(error).rstrip(".") or type(error).__name__
        cause = urls.safe_cause(cause, url, addresses.CACHE_CUTS_AT)
        raise ServerError(f"Redis cannot be used: {cause}. Check that it is running.") from None
