"""Finds the earlier insert that an insert must wait for, whichever file either came from."""

from collections.abc import Sequence

from rowhop.suites.snb.operations import OPERATIONS, Entity, Operation
from rowhop.suites.snb.workload.updates import Update

_FORUM_OF_POST = [argument.name for argument in OPERATIONS["INS6"].arguments].index("forumId")


class Parents:
    """Remembers which ticket adds each recent person, forum, post and comment.

    The streams name only dependencies on persons and leave the rest to the order within a file.
    Tracking every parent lets any client run any insert.
    """

    def __init__(self, capacity: int = 5_000) -> None:
        self._capacity = capacity
        self._newer: dict[tuple[Entity, object], int] = {}
        self._older: dict[tuple[Entity, object], int] = {}
        self._forgotten_through = -1

    def note(self, update: Update, ticket: int) -> None:
        """Call for every update, in order."""
        entity = update.operation.creates
        if entity is None:
            return
        if len(self._newer) >= self._capacity:
            self._forgotten_through = max(self._older.values(), default=-1)
            self._older, self._newer = self._newer, {}
        self._newer[entity, update.id_at(0)] = ticket
        if entity == "post":
            # A forum's posts keep their order, as they do in the official driver. An album's
            # photos are a simulated second apart, and would otherwise all be sent at once.
            self._newer["forum", update.id_at(_FORUM_OF_POST)] = ticket

    def latest(self, operation: Operation, values: Sequence[object]) -> int:
        """A ticket no earlier than that of any insert which adds one of the call's parents."""
        latest = self._forgotten_through
        for argument, value in zip(operation.arguments, values, strict=True):
            if argument.refers_to:
                key = argument.refers_to, value
                latest = max(latest, self._newer.get(key, -1), self._older.get(key, -1))
        return latest
