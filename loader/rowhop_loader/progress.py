"""The name by which programs written for the first release import `rowhop_core.progress`."""

from rowhop_core.progress import *  # noqa: F403
