"""Which failed calls are tried again, and after what pause."""

from dataclasses import dataclass
from random import Random

from rowhop.engine.session import CONFLICTS, CONNECTION_LOST

_FIRST_PAUSE_NS = 500_000
_LONGEST_PAUSE_NS = 100_000_000


@dataclass(frozen=True)
class RetryPolicy:
    max_tries: int

    def pause_ns(self, code: str, tries: int, jitter: Random, *, read_only: bool) -> int | None:
        """How long to wait before the next try, or None if there is to be none.

        A write whose connection was lost may have committed, so it is never sent again.
        """
        if tries >= self.max_tries:
            return None
        if code in CONFLICTS or (code == CONNECTION_LOST and read_only):
            return jitter.randrange(min(_LONGEST_PAUSE_NS, _FIRST_PAUSE_NS << min(tries - 1, 30)))
        return None
