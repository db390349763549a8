CREATE PROCEDURE snb.add_to_person(person_id bigint, list text, item text, year integer DEFAULT NULL)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
#variable_conflict use_variable
DECLARE
    known bigint := coalesce(
        (SELECT p.id FROM snb.person AS p WHERE p.id = person_id),
        snb.missing('person', person_id)
    );
    organisation bigint;
BEGIN
    IF list IN ('university', 'company') THEN
        organisation := coalesce(
            (SELECT o.id FROM snb.organisation AS o WHERE o.id = item::bigint AND o.type = list),
            snb.missing(list, item::bigint)
        );
    END IF;
    CASE list
    WHEN 'university' THEN
        INSERT INTO snb.study_at VALUES (known, organisation, year) ON CONFLICT DO NOTHING;
    WHEN 'company' THEN
        INSERT INTO snb.work_at VALUES (known, organisation, year) ON CONFLICT DO NOTHING;
    WHEN 'interest' THEN
        UPDATE snb.person AS p
        SET interest_ids = snb.known_tags(p.interest_ids || item::bigint)
        WHERE p.id = known;
    WHEN 'language' THEN
        UPDATE snb.person AS p
        SET languages = ARRAY(SELECT DISTINCT unnest(p.languages || item) ORDER BY 1)
        WHERE p.id = known AND item <> '';
    WHEN 'email' THEN
        UPDATE snb.person AS p
        SET emails = ARRAY(SELECT DISTINCT unnest(p.emails || item) ORDER BY 1)
        WHERE p.id = known AND item <> '';
    END CASE;
END;
$$;

COMMENT ON PROCEDURE snb.add_to_person IS
'For LDBC''s connector, which cannot bind a list: adds one email, language, interest, university or
company to a person whom INS1 has just added.';
