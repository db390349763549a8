"""Errors meant for the user: each says what failed and what to do next."""

import difflib
import errno
import os
import re
import resource
from collections.abc import Iterable, Sequence

import psycopg

_PASSWORDS = re.compile(
    r"(password\s*=\s*|password\s+(?='))(?:'[^']*'|\S+)|(://[^:/\s]*:).+(?=@)", re.IGNORECASE
)


class RowhopError(Exception):
    """Printed as one message, without a traceback."""

    exit_status = 2


class InputError(RowhopError):
    """A file or an option cannot be used."""


class ServerError(RowhopError):
    """The server, or the data in it, cannot be used."""


class NoConnectionFreeError(ServerError):
    """The server, or a pooler in front of it, has no connection to spare."""


class AlreadyLoadedError(ServerError):
    """A load would replace data, and was not asked to."""


def bad_line(path: os.PathLike[str], line: int, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}. Correct the line.")


def damaged_line(path: os.PathLike[str], line: int, cause: str) -> InputError:
    """For a line that no program would have written so, such as one that is cut short."""
    return InputError(f"{path}, line {line}: {cause}. Correct the line or get a fresh copy.")


def bad_inputs(heading: str, problems: Sequence[str]) -> InputError:
    """One error that lists every problem, so that they can all be mended at once."""
    if len(problems) == 1:
        return InputError(problems[0])
    return InputError("\n  - ".join([heading, *problems]))


def nearest(misspelt: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known word that the user probably meant. `likeness` goes from 0 to 1."""
    return next(iter(difflib.get_close_matches(misspelt.lower(), known, 1, likeness)), None)


def with_file_limit_remedy(message: str, otherwise: str = "") -> str:
    """Python, libpq, Redis and a worker process each quote that error in their own messages."""
    if os.strerror(errno.EMFILE) not in message:
        return message + otherwise
    if "ulimit -n" in message:
        return message
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (
        f"{message}\nA process may have {limit:,} files and connections open. Raise that with "
        f"`ulimit -n {max(4 * limit, 8192)}`, which may take root, or lower --clients or --jobs."
    )


def without_passwords(text: str) -> str:
    return _PASSWORDS.sub(lambda match: f"{match[1] or match[2]}***", text)


def for_the_user(error: RowhopError | psycopg.Error | OSError) -> RowhopError:
    """The error with a remedy, and without any password."""
    if isinstance(error, RowhopError):
        error.args = (without_passwords(with_file_limit_remedy(str(error))),)
        return error
    if isinstance(error, OSError):
        otherwise = " Check the path, its permissions and the free space."
        return InputError(without_passwords(with_file_limit_remedy(f"{error}.", otherwise)))
    return ServerError(
        without_passwords(f"PostgreSQL says: {str(error).strip()}\n{_remedy(error)}")
    )


def _remedy(error: psycopg.Error) -> str:
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return "Use a role that may create schemas in this database, and that made the load."
    if isinstance(error, psycopg.errors.UndefinedTable | psycopg.errors.UndefinedColumn):
        return "If the kit's tables were changed, load again with --replace."
    if "Too many open files" in str(error):
        return "Raise `ulimit -n` where the server is started, and restart it."
    return "Check the server's log, then run the command again."
