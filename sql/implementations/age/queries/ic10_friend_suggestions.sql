-- IC10. A post scores 1 if it has a tag that interests the person, and -1 if not.
CREATE FUNCTION ic10_friend_suggestions(start_person_id bigint, month integer)
RETURNS TABLE (
    person_id bigint, first_name text, last_name text, score integer, gender text, city_name text
)
LANGUAGE plpgsql STABLE AS $body$
DECLARE
    args agtype := agtype_build_map(
        'personId', start_person_id, 'month', month, 'nextMonth', month % 12 + 1
    );
BEGIN
    RETURN QUERY
    SELECT r.person_id, r.first_name, r.last_name, r.score, r.gender, r.city_name
    FROM cypher('@schema@', $$
        MATCH (person:Person)-[:KNOWS]->(:Person)-[:KNOWS]->(candidate:Person)
        WHERE person.id = $personId AND candidate.id <> $personId
            AND (
                candidate.birthMonth = $month AND candidate.birthDayOfMonth >= 21
                OR candidate.birthMonth = $nextMonth AND candidate.birthDayOfMonth <= 21
            )
        WITH DISTINCT person, candidate
        WHERE NOT EXISTS((person)-[:KNOWS]->(candidate))
        OPTIONAL MATCH (candidate)<-[:HAS_CREATOR]-(post:Message)
        WHERE post.isPost = true
        WITH candidate.id AS candidateId, sum(CASE
            WHEN id(post) IS NULL THEN 0
            WHEN EXISTS((post)-[:HAS_TAG]->(:Tag)<-[:HAS_INTEREST]-(person)) THEN 1
            ELSE -1
        END) AS score
        ORDER BY score DESC, candidateId
        LIMIT 10
        MATCH (suggested:Person)-[:IS_LOCATED_IN]->(city:Place)
        WHERE suggested.id = candidateId
        RETURN candidateId, suggested.firstName, suggested.lastName, score, suggested.gender, city.name
        ORDER BY score DESC, candidateId
    $$, args) AS r (
        person_id bigint, first_name text, last_name text, score integer, gender text,
        city_name text
    );
END;
$body$;
