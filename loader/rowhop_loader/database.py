"""The name by which programs written for the first release import `rowhop_core.database`."""

from rowhop_core.database import *  # noqa: F403
