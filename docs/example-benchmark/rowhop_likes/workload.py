"""What the clients send. Every worker process imports this module, so it imports little."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from rowhop.engine.contract import Script, Statement, Task

READ = "SELECT likes FROM likes.post WHERE id = $1"
WRITE = """WITH added AS (INSERT INTO likes.vote (post_id) VALUES ($1))
UPDATE likes.post SET likes = likes + 1 WHERE id = $1"""
GET_LIKES = Statement("GET_LIKES", "read", READ, ("bigint",), read_only=True, must_return_row=True)
ADD_LIKE = Statement("ADD_LIKE", "write", WRITE, ("bigint",), read_only=False)


@dataclass(frozen=True)
class Requests:
    posts: int
    write_share: float
    seed: int
    statements = (GET_LIKES, ADD_LIKE)
    scheduled = ordered = False

    def feed(self, process: int) -> "Requests":
        return self

    def take(self, ticket: int, client: int) -> Task:
        # Seeded by the ticket, so that a request is the same whichever process takes it.
        return Task(self._script(Random(f"{self.seed} {ticket}")))

    def timetable(self) -> Iterator[tuple[int, str]]:
        return iter(())

    def _script(self, random: Random) -> Script:
        statement = ADD_LIKE if random.random() < self.write_share else GET_LIKES
        yield statement, [random.randint(1, self.posts)]
        return None
