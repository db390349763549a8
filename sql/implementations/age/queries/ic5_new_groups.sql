-- IC5. One branch finds the forums and the other counts the posts. SQL adds them up and sorts,
-- since no Cypher can follow a UNION.
CREATE FUNCTION ic5_new_groups(start_person_id bigint, min_date timestamptz)
RETURNS TABLE (forum_title text, post_count integer)
LANGUAGE plpgsql STABLE SET enable_hashjoin = off AS $body$
DECLARE
    args agtype := agtype_build_map(
        'circle', within_two_hops(start_person_id), 'minDate', to_millis(min_date)
    );
BEGIN
    RETURN QUERY
    SELECT r.title, sum(r.posts)::integer AS total
    FROM cypher('@schema@', $$
        UNWIND $circle AS vertex
        MATCH (member:Person)<-[membership:HAS_MEMBER]-(forum:Forum)
        WHERE id(member) = vertex AND membership.joinDate > $minDate
        RETURN forum.id, forum.title, 0
        UNION ALL
        UNWIND $circle AS vertex
        MATCH (author:Person)<-[:HAS_CREATOR]-(:Message)<-[:CONTAINER_OF]-(container:Forum)
        WHERE id(author) = vertex
        WITH id(author) AS authorVertex, id(container) AS forumVertex, count(*) AS posts
        MATCH (member:Person)<-[membership:HAS_MEMBER]-(forum:Forum)
        WHERE id(member) = authorVertex AND id(forum) = forumVertex
            AND membership.joinDate > $minDate
        RETURN forum.id, forum.title, posts
    $$, args) AS r (forum_id bigint, title text, posts integer)
    GROUP BY r.forum_id, r.title
    ORDER BY total DESC, r.forum_id
    LIMIT 20;
END;
$body$;
