"""The tree of `rowhop` commands."""

from collections.abc import Sequence

import click

from rowhop.cli import entry
from rowhop.cli.check import check
from rowhop.cli.demo import demo
from rowhop.cli.linkbench import linkbench
from rowhop.cli.server import server
from rowhop.cli.snb import snb


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="rowhop")
def rowhop() -> None:
    """A social-graph benchmark kit for PostgreSQL."""


for _command in (demo, server, snb, linkbench, check):
    rowhop.add_command(_command)


def run(arguments: Sequence[str]) -> int:
    return entry.invoke(rowhop, arguments)
