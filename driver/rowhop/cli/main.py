"""The tree of `rowhop` commands."""

from collections.abc import Sequence
from importlib import import_module

import click

from rowhop.terminal import entry

_MODULES = {
    **{name: f"cli.{name}" for name in ("demo", "server", "check", "audit", "matrix")},
    **{name: f"suites.{name}.commands" for name in ("snb", "linkbench")},
    **dict.fromkeys(("traverse", "ssca"), "suites.graph.commands"),
    **dict.fromkeys(("report", "compare", "runs"), "cli.results"),
}


class _Commands(click.Group):
    """Imports only the command that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        found: click.Command = getattr(import_module(f"rowhop.{_MODULES[cmd_name]}"), cmd_name)
        return found


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="rowhop")
def rowhop() -> None:
    """A social-graph benchmark kit for PostgreSQL."""


def run(arguments: Sequence[str]) -> int:
    return entry.invoke(rowhop, arguments)
