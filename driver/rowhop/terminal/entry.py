"""The one place where errors become messages and exit statuses."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click
import psycopg

from rowhop.server import open_files
from rowhop.terminal import hangups, outlets
from rowhop_core import processes
from rowhop_core.errors import RowhopError, for_the_user, without_passwords

INTERRUPTED = 130


def invoke(command: click.Command, arguments: Sequence[str], usage_status: int = 2) -> int:
    _prepare_process()
    with ExitStack() as stack:
        stack.enter_context(hangups.handled())
        # Python has no stream for one that was closed at the start.
        stdout, stderr = (
            stream or stack.enter_context(Path(os.devnull).open("w"))
            for stream in (sys.stdout, sys.stderr)
        )
        try:
            stdout.fileno(), stderr.fileno()
        except io.UnsupportedOperation:  # A calling program collects the output in memory.
            return _status_of(command, arguments, usage_status)
        results, messages = stack.enter_context(outlets.standard_streams(stdout, stderr))
        status = _status_of(command, arguments, usage_status)
        # Results and errors wait for their reader; progress lines are not worth it.
        try:
            results.drain(outlets.BRIEF_WAIT_S if status == INTERRUPTED else None)
            if loss := results.loss:
                status = _fail(f"Error: {loss} Any run is saved in its folder.", status or 2)
            messages.drain(None if status == 2 else outlets.BRIEF_WAIT_S)
        except KeyboardInterrupt:
            return INTERRUPTED
    return status


def _status_of(command: click.Command, arguments: Sequence[str], usage_status: int) -> int:
    try:
        return int(command.main(list(arguments), command.name, standalone_mode=False) or 0)
    except click.Abort:
        return _fail("Interrupted.", INTERRUPTED)
    except click.ClickException as error:
        text = io.StringIO()
        error.show(text)
        return _fail(text.getvalue().rstrip() or error.format_message(), usage_status)
    except (RowhopError, psycopg.Error, OSError) as error:
        shown = for_the_user(error)
        return _fail(f"Error: {shown}", shown.exit_status)


def _prepare_process() -> None:
    # SIGTERM gets the same orderly end as Ctrl-C, which shells switch off for background jobs.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    open_files.allow(open_files.USUAL)
    processes.start_tracker()


def _fail(message: str, status: int) -> int:
    # A mistyped command line is quoted back, and can hold a connection string.
    click.echo(without_passwords(message), err=True)
    return status
