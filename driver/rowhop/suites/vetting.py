"""Finds the mistakes in a benchmark's class that would otherwise show late, or not at all."""

from dataclasses import fields

import click

from rowhop.config.given import is_repeatable, value_type
from rowhop.config.models import RunOptions
from rowhop.runner.benchmark import Benchmark, L, W
from rowhop.server.choice import ServerOptions
from rowhop_core.options import declared


def check(benchmark: Benchmark[L, W], name: str) -> None:
    """Raises TypeError or ValueError."""
    if benchmark.name != name:
        raise ValueError(f"it calls itself {benchmark.name!r}")
    for method in ("load", "prepare"):
        if getattr(type(benchmark), method) is getattr(Benchmark, method):
            raise TypeError(f"it has no method {method}")
    _check_options(ServerOptions, benchmark.load_options)
    _check_options(ServerOptions, RunOptions, benchmark.options)


def _check_options(*kinds: type) -> None:
    """The dataclasses are those of one command."""
    if any(isinstance(field.type, str) for field in fields(kinds[-1])):
        raise TypeError(
            f"the annotations of {kinds[-1].__name__} are strings, which declare no options. "
            "Remove `from __future__ import annotations`"
        )
    taken = {"as_json", "--json", "--config", "--help", "-h"}
    for one in (one for kind in kinds for one in declared(kind)):
        names = {one.name, f"--{one.key}", *([f"-{one.option.short}"] if one.option.short else [])}
        if names & taken:
            raise ValueError(f"another option of the command has the name {min(names & taken)}")
        taken |= names
        kind = value_type(one)
        if not (one.required or one.default is None or one.option.choices or is_repeatable(one)):
            try:
                kind.convert(one.default, None, None)
            except click.BadParameter as error:
                raise ValueError(f"the default of {one.key}: {error.message.rstrip('.')}") from None
