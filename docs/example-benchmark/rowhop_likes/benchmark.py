"""The benchmark's options, its load, its check and its part of the report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from rowhop.config import models
from rowhop.results.load import Load
from rowhop.results.run import Run
from rowhop.runner.benchmark import Benchmark, Context
from rowhop.runner.phases import Job, Measured
from rowhop_core import database
from rowhop_core.options import Option
from rowhop_core.progress import Progress, Steps
from rowhop_likes.workload import Requests
from rowhop_loader import pipeline
from rowhop_loader.consistency import Finding

CREATE = """CREATE TABLE post (id bigint PRIMARY KEY, likes bigint NOT NULL DEFAULT 0);
CREATE TABLE vote (post_id bigint NOT NULL)"""
FILL = """TRUNCATE {schema}.post, {schema}.vote;
INSERT INTO {schema}.post (id) SELECT generate_series(1, {posts:d})"""
WRONG_COUNTS = """SELECT count(*), 'post ' || min(p.id) FROM likes.post AS p
LEFT JOIN (SELECT post_id, count(*) FROM likes.vote GROUP BY post_id) AS v ON v.post_id = p.id
WHERE p.likes <> coalesce(v.count, 0)"""


@dataclass(frozen=True, kw_only=True)
class LikesLoadOptions(pipeline.LoadOptions):
    layout: Annotated[Literal["plain"], Option("These tables have no partitions.")] = "plain"
    posts: Annotated[int, Option("How many posts to make.", low=1, high=10**9)] = 10_000


@dataclass(frozen=True)
class LikesOptions:
    write_share: Annotated[float, Option("The share of writes.", low=0, high=1)] = 0.1
    requests: models.Requests = None


class LikesRun(Run):
    title = "Likes"
    write_share: float

    def describe(self) -> Iterator[str]:
        yield f"A request adds a like with a chance of {self.write_share:.0%}"


class Likes(Benchmark[LikesLoadOptions, LikesOptions]):
    name = schema = "likes"
    load_options, options, run_type = LikesLoadOptions, LikesOptions, LikesRun

    def load(self, dsn: str, options: LikesLoadOptions, progress: Progress) -> Load:
        """Make posts that have no likes yet."""
        steps, rows = Steps(progress), {"posts": options.posts}
        with pipeline.started(dsn, "likes", options, steps) as load, load.building() as pool:
            with steps.timed("fill"):
                pool.execute([f"{CREATE}; {FILL.format(schema=load.scratch, **rows)}"])
            return Load.of(load.publish(pool, ["post", "vote"], source={}, rows=rows))

    @contextmanager
    def prepare(self, context: Context, options: LikesOptions) -> Iterator[Job]:
        """Remove all likes, then read and add likes of random posts."""
        route, warnings = context.admit(connections_each=2)
        posts, share = context.loaded.rows["posts"], options.write_share
        context.conn.execute(FILL.format(schema="likes", posts=posts))

        def add_details(measured: Measured) -> Measured:
            return replace(measured, run=measured.run.extended(LikesRun, write_share=share))

        workload = Requests(posts, share, context.options.seed)
        job = Job(self.name, workload, "likes", context.loaded, route, warnings)
        yield replace(job, tasks=options.requests, add_details=add_details)

    def check_data(self, dsn: str, progress: Progress) -> list[Finding]:
        with database.connect(dsn) as conn:
            [(violations, example)] = conn.execute(WRONG_COUNTS)
        return [Finding("likes.post.likes", violations, example)]
