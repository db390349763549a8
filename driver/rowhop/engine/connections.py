"""A client's connections: one for its reads and one for its writes, as far as it has any."""

from collections.abc import Sequence
from dataclasses import replace

from rowhop.engine.composed import ComposedSession, Connections
from rowhop.engine.contract import Performer, Statement
from rowhop.engine.explicit import open_session
from rowhop.engine.session import Channel, Dialogue, Target


class Sessions:
    def __init__(
        self,
        target: Target,
        statements: Sequence[Statement],
        client: int = 0,
        performer: Performer | None = None,
    ) -> None:
        self._target, self._statements, self._performer = target, statements, performer
        self._client = client
        first = statements[0] if statements else None
        self._open_own = first.sessions(client) if isinstance(first, Dialogue) else None
        self.by_access: dict[bool, Channel] = {}
        """Keyed by `Statement.read_only`."""
        self.asks_primary = False
        """Whether reads have left their standby for the moment."""
        self._other_reader: Channel | None = None
        try:
            for read_only in {statement.read_only for statement in statements}:
                self.reconnect(read_only)
        except BaseException:
            self.close()
            raise

    @property
    def reads_a_standby(self) -> bool:
        return bool(self._target.standbys) and not self.asks_primary

    @property
    def can_switch_at_once(self) -> bool:
        """Whether `switch_reader` has a connection to switch to, and so need not open one."""
        return self._other_reader is not None

    def reconnect(self, read_only: bool) -> None:
        if read_only in self.by_access:
            self.by_access[read_only].close()
        self.by_access[read_only] = self._open(read_only, standby=self.reads_a_standby)

    def discard(self, session: Channel) -> None:
        """Cancel whatever this session still runs, and open another in its place."""
        session.cancel()
        if session is self._other_reader:
            self._other_reader = None
            session.close()
        else:
            self.reconnect(read_only=session is self.by_access.get(True))

    def switch_reader(self) -> None:
        """Move the reads from the standby to the primary, or back."""
        other = self._other_reader or self._open(read_only=True, standby=False)
        self._other_reader, self.by_access[True] = self.by_access[True], other
        self.asks_primary = not self.asks_primary

    def close(self) -> None:
        for session in filter(None, [*self.by_access.values(), self._other_reader]):
            session.close()

    def _open(self, read_only: bool, *, standby: bool) -> Channel:
        target = on_standby(self._target, self._client) if read_only and standby else self._target
        if self._open_own:
            return self._open_own(target)
        if self._performer and target.composition:
            return ComposedSession(self._performer, Connections(target, target.composition.width))
        statements = [s for s in self._statements if s.read_only == read_only]
        return open_session(target, statements, read_only=read_only)


def on_standby(target: Target, client: int) -> Target:
    """The target of that client's reads. A standby cannot run SERIALIZABLE."""
    if not target.standbys:
        return target
    level = "repeatable-read" if target.isolation == "serializable" else target.isolation
    return replace(target, dsn=target.standbys[client % len(target.standbys)], isolation=level)
