CREATE FUNCTION snb.expand(step text, ids bigint[])
RETURNS bigint[]
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    CASE step
    WHEN 'person.knows' THEN
        RETURN ARRAY(SELECT DISTINCT k.friend_id FROM snb.knows AS k WHERE k.person_id = ANY (ids));
    WHEN 'person.hasInterest' THEN
        RETURN ARRAY(
            SELECT DISTINCT unnest(p.interest_ids) FROM snb.person AS p
            WHERE p.id = ANY (ids)
        );
    WHEN 'tag.hasType' THEN
        RETURN ARRAY(SELECT DISTINCT t.class_id FROM snb.tag AS t WHERE t.id = ANY (ids));
    WHEN 'tagclass.isSubclassOf' THEN
        RETURN ARRAY(
            SELECT DISTINCT t.parent_id FROM snb.tag_class AS t
            WHERE t.id = ANY (ids) AND t.parent_id IS NOT NULL
        );
    WHEN 'person.workAt' THEN
        RETURN ARRAY(
            SELECT DISTINCT w.organisation_id FROM snb.work_at AS w
            WHERE w.person_id = ANY (ids)
        );
    WHEN 'organisation.isLocatedIn' THEN
        RETURN ARRAY(SELECT DISTINCT o.place_id FROM snb.organisation AS o WHERE o.id = ANY (ids));
    WHEN 'forum.hasMember' THEN
        RETURN ARRAY(
            SELECT DISTINCT m.person_id FROM snb.membership AS m
            WHERE m.forum_id = ANY (ids) AND m.joined_at IS NOT NULL
        );
    WHEN 'forum.hasTag' THEN
        RETURN ARRAY(SELECT DISTINCT unnest(f.tag_ids) FROM snb.forum AS f WHERE f.id = ANY (ids));
    WHEN 'message.^containerOf' THEN
        RETURN ARRAY(
            SELECT DISTINCT m.forum_id FROM snb.message AS m
            WHERE m.id = ANY (ids) AND m.depth = 0
        );
    WHEN 'message.hasCreator' THEN
        RETURN ARRAY(SELECT DISTINCT m.creator_id FROM snb.message AS m WHERE m.id = ANY (ids));
    WHEN 'person.studyAt' THEN
        RETURN ARRAY(
            SELECT DISTINCT s.organisation_id FROM snb.study_at AS s
            WHERE s.person_id = ANY (ids)
        );
    WHEN 'person.isLocatedIn' THEN
        RETURN ARRAY(SELECT DISTINCT p.city_id FROM snb.person AS p WHERE p.id = ANY (ids));
    WHEN 'person.likes' THEN
        RETURN ARRAY(
            SELECT DISTINCT l.message_id FROM snb.likes AS l
            WHERE l.person_id = ANY (ids)
        );
    WHEN 'person.^hasCreator' THEN
        RETURN ARRAY(SELECT m.id FROM snb.message AS m WHERE m.creator_id = ANY (ids));
    WHEN 'person.^hasMember' THEN
        RETURN ARRAY(
            SELECT DISTINCT m.forum_id FROM snb.membership AS m
            WHERE m.person_id = ANY (ids) AND m.joined_at IS NOT NULL
        );
    WHEN 'person.^hasModerator' THEN
        RETURN ARRAY(SELECT f.id FROM snb.forum AS f WHERE f.moderator_id = ANY (ids));
    WHEN 'forum.hasModerator' THEN
        RETURN ARRAY(SELECT DISTINCT f.moderator_id FROM snb.forum AS f WHERE f.id = ANY (ids));
    WHEN 'forum.containerOf' THEN
        RETURN ARRAY(
            SELECT m.id FROM snb.message AS m
            WHERE m.forum_id = ANY (ids) AND m.depth = 0
        );
    WHEN 'message.hasTag' THEN
        RETURN ARRAY(
            SELECT DISTINCT unnest(m.tag_ids) FROM snb.message AS m
            WHERE m.id = ANY (ids)
        );
    WHEN 'message.isLocatedIn' THEN
        RETURN ARRAY(SELECT DISTINCT m.country_id FROM snb.message AS m WHERE m.id = ANY (ids));
    WHEN 'message.replyOf' THEN
        RETURN ARRAY(
            SELECT DISTINCT m.parent_id FROM snb.message AS m
            WHERE m.id = ANY (ids) AND m.depth > 0
        );
    WHEN 'message.^replyOf' THEN
        RETURN ARRAY(SELECT m.id FROM snb.message AS m WHERE m.parent_id = ANY (ids));
    WHEN 'message.^likes' THEN
        RETURN ARRAY(
            SELECT DISTINCT l.person_id
            FROM snb.message AS m
            JOIN snb.likes AS l ON l.message_creator_id = m.creator_id AND l.message_id = m.id
            WHERE m.id = ANY (ids)
        );
    WHEN 'organisation.^workAt' THEN
        RETURN ARRAY(
            SELECT DISTINCT w.person_id FROM snb.work_at AS w
            WHERE w.organisation_id = ANY (ids)
        );
    WHEN 'organisation.^studyAt' THEN
        RETURN ARRAY(
            SELECT DISTINCT s.person_id FROM snb.study_at AS s
            WHERE s.organisation_id = ANY (ids)
        );
    WHEN 'place.isPartOf' THEN
        RETURN ARRAY(
            SELECT DISTINCT p.parent_id FROM snb.place AS p
            WHERE p.id = ANY (ids) AND p.parent_id IS NOT NULL
        );
    WHEN 'place.^isPartOf' THEN
        RETURN ARRAY(SELECT p.id FROM snb.place AS p WHERE p.parent_id = ANY (ids));
    WHEN 'place.^isLocatedIn:person' THEN
        RETURN ARRAY(SELECT p.id FROM snb.person AS p WHERE p.city_id = ANY (ids));
    WHEN 'place.^isLocatedIn:organisation' THEN
        RETURN ARRAY(SELECT o.id FROM snb.organisation AS o WHERE o.place_id = ANY (ids));
    WHEN 'place.^isLocatedIn:message' THEN
        RETURN ARRAY(SELECT m.id FROM snb.message AS m WHERE m.country_id = ANY (ids));
    WHEN 'tag.^hasInterest' THEN
        RETURN ARRAY(SELECT p.id FROM snb.person AS p WHERE p.interest_ids && ids);
    WHEN 'tag.^hasTag:forum' THEN
        RETURN ARRAY(SELECT f.id FROM snb.forum AS f WHERE f.tag_ids && ids);
    WHEN 'tag.^hasTag:message' THEN
        RETURN ARRAY(SELECT m.id FROM snb.message AS m WHERE m.tag_ids && ids);
    WHEN 'tagclass.^hasType' THEN
        RETURN ARRAY(SELECT t.id FROM snb.tag AS t WHERE t.class_id = ANY (ids));
    WHEN 'tagclass.^isSubclassOf' THEN
        RETURN ARRAY(SELECT t.id FROM snb.tag_class AS t WHERE t.parent_id = ANY (ids));
    ELSE
        RAISE invalid_parameter_value USING MESSAGE = format('there is no step %L', step);
    END CASE;
END;
$$;

COMMENT ON FUNCTION snb.expand IS
'The ids one edge away from any of these, each once and in any order. A step is the kind of these
vertices, a dot and the edge''s label, with ^ before the label to go against its direction.';
