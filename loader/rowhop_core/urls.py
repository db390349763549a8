"""Tells when a URL's password would be cut short, and its rest be taken for host, port or path."""

import re

ESCAPES = "In a password, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25."

_UP_TO_LAST_AT = re.compile(r"://[^:/]*:(.*)@", re.DOTALL)
_QUERY_VALUE = re.compile(
    r"(?<=[?&])(user|username|password|dbname|host|options|passfile|service|ssl\w+|\w+_name)=[^&]*"
)


def cuts_password(url: str, cut_at: str) -> bool:
    """`cut_at` holds the characters that end a password for the library that reads this URL.

    An @ may also stand in a value of the query, as in `?user=me@example.org`.
    """
    return _may_cut(url, cut_at) and _may_cut(_QUERY_VALUE.sub("", url), cut_at)


def safe_cause(cause: str, url: str, cut_at: str) -> str:
    """Why a connection failed, unless what looks like the URL's query may be part of a password."""
    if not _may_cut(url, cut_at):
        return cause
    return (
        "the cause is not shown, as the URL has a bare @ in its query, and so the host may be part "
        "of a password. Write that @ as %40"
    )


def _may_cut(url: str, cut_at: str) -> bool:
    match = _UP_TO_LAST_AT.search(url)
    return match is not None and any(character in match[1] for character in cut_at)
