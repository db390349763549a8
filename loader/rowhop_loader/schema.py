"""Reads the SQL that ships with the kit: templates for DDL, plain files for routines."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from jinja2 import Environment, FunctionLoader, StrictUndefined

from rowhop_core.database import Connection


def _folder() -> Traversable:
    return files("rowhop_loader") / "sql"


@cache
def _templates() -> Environment:
    # Only the kit's own names and numbers reach a template, never a user's text.
    return Environment(
        loader=FunctionLoader(lambda name: (_folder() / "schema" / name).read_text("utf-8")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, macro: str, *args: object) -> str:
    """The SQL that one macro of `sql/schema/<template>.sql.j2` produces."""
    module = _templates().get_template(f"{template}.sql.j2").module
    return str(getattr(module, macro)(*args))


def statements(template: str, macro: str, *args: object) -> list[str]:
    """Like `render`, cut at each semicolon that ends a line, so the parts can run in parallel."""
    parts = (render(template, macro, *args) + "\n").split(";\n")
    return [part.strip() for part in parts if part.strip()]


def routine_sources(data_set: str) -> list[str]:
    """The text of every query and procedure of a data set."""
    return [
        file.read_text("utf-8")
        for kind in ("queries", "procedures")
        if (_folder() / kind / data_set).is_dir()
        for file in sorted((_folder() / kind / data_set).iterdir(), key=lambda file: file.name)
        if file.name.endswith(".sql")
    ]


def install_routines(conn: Connection, data_set: str, adapt: Callable[[str], str]) -> None:
    """Create the routines; call inside a transaction."""
    # Routines call each other, so none can be checked until all are there.
    conn.execute("SET LOCAL check_function_bodies = off")
    for source in routine_sources(data_set):
        conn.execute(adapt(source))
