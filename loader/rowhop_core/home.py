"""Where the kit keeps its own files."""

import os
from pathlib import Path


def home() -> Path:
    """`$ROWHOP_HOME`, or else `rowhop` in the user's state folder."""
    if named := os.environ.get("ROWHOP_HOME"):
        return Path(named).expanduser().resolve()
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "rowhop").resolve()
