"""The name by which programs written for the first release import `rowhop_core.errors`."""

from rowhop_core.errors import *  # noqa: F403
