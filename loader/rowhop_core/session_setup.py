"""What a user's SQL needs of every connection that runs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from psycopg import sql


@dataclass(frozen=True)
class SessionSetup:
    settings: Mapping[str, str] = field(default_factory=dict)
    on_connect: str = ""
    """One statement, which runs after the settings."""

    def statements(self, *, local: bool) -> list[str]:
        """With `local`, the settings end with the transaction, as they must behind a pooler."""
        texts = [assignments(self.settings, local=local).as_string()] if self.settings else []
        return [*texts, self.on_connect] if self.on_connect else texts


def assignments(settings: Mapping[str, str], *, local: bool) -> sql.Composed:
    calls = (sql.SQL("set_config({}, {}, {})").format(*pair, local) for pair in settings.items())
    return sql.SQL("SELECT ") + sql.SQL(", ").join(calls)
