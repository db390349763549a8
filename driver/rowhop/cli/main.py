"""The tree of `rowhop` commands. Only the command that is called is imported."""

from collections.abc import Sequence
from importlib import import_module

import click

from rowhop.suites import registry

_SHARED = {
    "demo": ("demo", "Load and run two benchmarks at a small size, and write one report."),
    "server": ("server", "Start, stop or find the private PostgreSQL under $ROWHOP_HOME."),
    "implementation": ("implementation", "List the designs of SNB's tables and SQL, or copy one."),
    "check": ("check", "Check the loaded data, isolation, or recovery from a crash."),
    "audit": ("audit", "Run every step of an audit, and write a disclosure report."),
    "ab": ("ab", "Find out in a minute whether B is faster than A, and why."),
    "matrix": ("matrix", "Make many runs from one file, and summarise them."),
    "report": ("results", "Write a run's report as HTML, Markdown, CSV and charts."),
    "compare": ("results", "Show what changed between runs, and how sure that is."),
    "runs": ("results", "List past runs, newest first."),
    "trend": ("results", "Chart past runs over time, and mark where the level shifted."),
}
"""For each command, its module and its line in the help."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*registry.names(), *_SHARED]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _SHARED:
            command = getattr(import_module(f"rowhop.cli.{_SHARED[cmd_name][0]}"), cmd_name)
        elif cmd_name in registry.names():
            command = import_module("rowhop.cli.benchmarks").group_for(cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Benchmarks"):
            formatter.write_dl([(name, registry.summary(name)) for name in registry.names()])
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _SHARED.items()])


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="rowhop")
def rowhop() -> None:
    """A social-graph benchmark kit for PostgreSQL."""


def run(arguments: Sequence[str]) -> int:
    from rowhop.terminal import entry

    return entry.invoke(rowhop, arguments)
