"""The commands of any benchmark: `load`, `run`, and those that it brings."""

import inspect
from dataclasses import replace

import click

from rowhop.config.models import RunOptions
from rowhop.report import run_report
from rowhop.runner import execution
from rowhop.server.choice import ServerOptions
from rowhop.suites import registry
from rowhop.terminal.command import EXIT_STATUS, Invocation, command
from rowhop_core.errors import with_file_limit_remedy


def group_for(name: str) -> click.Group:
    benchmark = registry.find(name)

    @command(
        benchmark.load_options,
        ServerOptions,
        description=inspect.getdoc(benchmark.load),
        shows_steps=True,
    )
    def load(call: Invocation) -> None:
        options, server = call.options(benchmark.load_options), call.server()
        options = replace(options, free_bytes=server.free_bytes)
        loaded = benchmark.load(server.dsn, options, call.progress)
        call.show(loaded, "\n".join(loaded.describe()))

    @command(
        benchmark.options, RunOptions, ServerOptions, description=inspect.getdoc(benchmark.prepare)
    )
    def run(call: Invocation) -> int:
        options = execution.chosen(benchmark, call.given, call.progress)
        done = execution.execute(benchmark, call.server().dsn, *options, call.progress)
        call.show(done, run_report.as_text(done))
        failure = f"The run failed: {done.error}"
        remedied = with_file_limit_remedy(failure)
        if done.error and (call.as_json or remedied != failure):
            call.progress.note(remedied)
        return EXIT_STATUS[done.status]

    common = [load, run] if benchmark.schema == name else [run]
    return click.Group(name, [*common, *benchmark.commands()], help=registry.summary(name))
