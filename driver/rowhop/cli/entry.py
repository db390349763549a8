"""The one place where errors become messages and exit statuses."""

import io
import resource
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

import click
import psycopg

from rowhop_loader.errors import RowhopError, without_passwords

INTERRUPTED = 130


def invoke(command: click.Command, arguments: Sequence[str], usage_status: int = 2) -> int:
    _prepare_process()
    try:
        return int(command.main(list(arguments), command.name, standalone_mode=False) or 0)
    except click.Abort:
        return _fail("Interrupted.", INTERRUPTED)
    except click.ClickException as error:
        text = io.StringIO()
        error.show(text)
        return _fail(text.getvalue().rstrip() or error.format_message(), usage_status)
    except RowhopError as error:
        return _fail(f"Error: {error}", error.exit_status)
    except psycopg.Error as error:
        return _fail(f"Error: PostgreSQL says: {str(error).strip()}\n{_remedy(error)}", 2)
    except OSError as error:
        return _fail(f"Error: {error}. Check the path, its permissions and the free space.", 2)


def _prepare_process() -> None:
    # SIGTERM gets the same orderly end as Ctrl-C, which shells switch off for background jobs.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Every stream file is open at once, and an official set has up to 2,048.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = 8192 if hard == resource.RLIM_INFINITY else min(hard, 8192)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _remedy(error: psycopg.Error) -> str:
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return "Use a role that may create schemas in this database, and that made the load."
    if isinstance(error, psycopg.errors.UndefinedTable | psycopg.errors.UndefinedColumn):
        return "If the kit's tables were changed, load again with --replace."
    return "Check the server's log, then run the command again."


def _fail(message: str, status: int) -> int:
    # A mistyped command line is quoted back, and can hold a connection string.
    click.echo(without_passwords(message), err=True)
    return status
