CREATE PROCEDURE snb.ins8_add_friendship(
    person1_id bigint,
    person2_id bigint,
    creation_date timestamptz
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    -- Always in this order, so that two calls for one pair cannot deadlock.
    low bigint := least(person1_id, person2_id);
    high bigint := greatest(person1_id, person2_id);
BEGIN
    PERFORM snb.missing('person', given.id)
    FROM (VALUES (person1_id), (person2_id)) AS given (id)
    WHERE (SELECT true FROM snb.person AS p WHERE p.id = given.id) IS NULL;

    INSERT INTO snb.knows (person_id, friend_id, created_at)
    VALUES (low, high, creation_date), (high, low, creation_date);
END;
$$;

COMMENT ON PROCEDURE snb.ins8_add_friendship IS
'INS8. Makes two persons friends, seen from either side. Raises SQLSTATE 23505 if they already are,
23503 for an unknown person, and 23514 if the two are the same.';
