"""The options of `rowhop script run`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from rowhop.config import models
from rowhop.suites.script.program import Script
from rowhop.suites.script.values import NAME
from rowhop_core.errors import InputError
from rowhop_core.options import Option

Protocol: TypeAlias = Literal["prepared", "extended", "simple"]


def definition(text: str) -> tuple[str, str]:
    """The name and the value of a -D."""
    name, _, value = text.partition("=")
    if not (value and re.fullmatch(NAME, name)):
        raise InputError(f"-D {name!r} is not NAME=VALUE. Write it as in -D user_count=1000.")
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"-D {name!r} is not text in UTF-8. Correct it.")
    return name, value


@dataclass(frozen=True)
class ScriptOptions:
    # A run records the scripts' checksums and the variables' values, and those are compared.
    files: Annotated[
        Sequence[Path],
        Option(
            "A pgbench script. Repeat it for a mix, in which each has a share by its weight.",
            key="file",
            short="f",
            metavar="FILE[@WEIGHT]",
            compared=False,
        ),
    ] = ()
    definitions: Annotated[
        Sequence[str],
        Option(
            "Set a variable for the scripts. Repeat it for several.",
            key="define",
            short="D",
            metavar="NAME=VALUE",
            check=definition,
            compared=False,
        ),
    ] = ()
    protocol: Annotated[
        Protocol,
        Option(
            "How statements are sent, as in pgbench. With simple, variables go into their text.",
            short="M",
        ),
    ] = "prepared"
    rate: models.Rate = None
    requests: models.Requests = None
    scripts: Sequence[Script] = field(default=(), repr=False)
    """The files as they were read. They are read only once, since one may be a pipe."""
    seed_is_drawn: bool = False
    """Whether the run's seed is new, and not the user's."""
