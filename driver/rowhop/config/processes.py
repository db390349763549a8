"""Decides how many driver processes share a run's clients."""

import math

from rowhop.config.models import RunOptions
from rowhop_loader.bulk import usable_cores

_MOST_CLIENTS_PER_PROCESS = 200  # select takes descriptors below 1,024 only.


def process_count(options: RunOptions, *, shares_cores: bool = True, width: int = 1) -> int:
    """One process drives three cores' worth of server, and costs less for a call than two would."""
    wanted = options.processes or math.ceil(usable_cores() / (3 if shares_cores else 1))
    needed = math.ceil(options.clients * width / _MOST_CLIENTS_PER_PROCESS)
    return min(options.clients, max(wanted, needed))
