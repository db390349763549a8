"""Measures what storing a thread's root saves over walking up to it with a recursive CTE.

    python benchmarks/thread_root.py "$(rowhop server dsn)"

Needs loaded SNB data. It creates temporary functions only.
"""

import statistics
import sys
import time

from rowhop_core import database

ROUNDS = 5
WALKING = """
CREATE FUNCTION pg_temp.root_of(message_id bigint)
RETURNS TABLE (id bigint, creator_id bigint, forum_id bigint) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE above AS (
        SELECT m.id, m.parent_id, m.creator_id, m.forum_id
        FROM snb.message AS m WHERE m.id = message_id
        UNION ALL
        SELECT m.id, m.parent_id, m.creator_id, m.forum_id
        FROM above CROSS JOIN LATERAL (
            SELECT * FROM snb.message AS p WHERE p.id = above.parent_id LIMIT 1
        ) AS m
    )
    SELECT above.id, above.creator_id, above.forum_id FROM above WHERE above.parent_id IS NULL
$$;

CREATE FUNCTION pg_temp.is2(person_id bigint)
RETURNS TABLE (a bigint, b text, c timestamptz, d bigint, e bigint, f text, g text)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT own.id, coalesce(own.content, own.image_file, ''), own.created_at, root.id, p.id,
        p.first_name, p.last_name
    FROM (
        SELECT m.id, m.content, m.image_file, m.created_at FROM snb.message AS m
        WHERE m.creator_id = person_id ORDER BY m.created_at DESC, m.id LIMIT 10
    ) AS own
    CROSS JOIN LATERAL pg_temp.root_of(own.id) AS root
    JOIN snb.person AS p ON p.id = root.creator_id
    ORDER BY own.created_at DESC, own.id;
END $$;

CREATE FUNCTION pg_temp.is6(message_id bigint)
RETURNS TABLE (a bigint, b text, c bigint, d text, e text)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT f.id, f.title, p.id, p.first_name, p.last_name
    FROM snb.forum AS f JOIN snb.person AS p ON p.id = f.moderator_id
    WHERE f.id = (SELECT root.forum_id FROM pg_temp.root_of(message_id) AS root);
END $$
"""
CASES = [
    ("IS2", "snb.is2_recent_messages", "pg_temp.is2", "person"),
    ("IS6", "snb.is6_message_forum", "pg_temp.is6", "message"),
]


def main(dsn: str) -> None:
    with database.connect(dsn) as conn:
        conn.execute(WALKING)
        for name, stored, walking, table in CASES:
            sample = f"ARRAY(SELECT id FROM snb.{table} ORDER BY hashint8(id) LIMIT 2000)"
            ids = database.scalar(conn, f"SELECT {sample}")
            times_us: dict[str, list[float]] = {stored: [], walking: []}
            answers = set()
            for _ in range(ROUNDS):
                for function, times in times_us.items():
                    calls = f"FROM unnest(%s::bigint[]) AS id, {function}(id) AS r"
                    started = time.perf_counter()
                    answers.add(
                        database.scalar(conn, f"SELECT sum(hashtext(r::text)) {calls}", ids)
                    )
                    times.append((time.perf_counter() - started) * 1e6 / len(ids))
            if len(answers) != 1:
                sys.exit(f"{name}: the two forms give different answers.")
            fast, slow = map(statistics.median, times_us.values())
            print(f"{name}: stored {fast:.0f} µs, recursive {slow:.0f} µs, {slow / fast:.1f} times")


if __name__ == "__main__":
    main(sys.argv[1])
