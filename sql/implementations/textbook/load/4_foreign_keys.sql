-- The foreign keys. A row that only describes a person, forum or message is deleted with it.

-- PostgreSQL checks a new foreign key with a join, which it plans better with statistics.
ANALYZE place, organisation, tag_class, tag, person, person_email, person_language,
    person_interest, study_at, work_at, knows, forum, forum_tag, membership, message, message_tag,
    likes;

ALTER TABLE place
    ADD FOREIGN KEY (parent_id) REFERENCES place;

ALTER TABLE organisation
    ADD FOREIGN KEY (place_id) REFERENCES place;

ALTER TABLE tag_class
    ADD FOREIGN KEY (parent_id) REFERENCES tag_class;

ALTER TABLE tag
    ADD FOREIGN KEY (class_id) REFERENCES tag_class;

ALTER TABLE person
    ADD FOREIGN KEY (city_id) REFERENCES place;

ALTER TABLE person_email
    ADD FOREIGN KEY (person_id) REFERENCES person ON DELETE CASCADE;

ALTER TABLE person_language
    ADD FOREIGN KEY (person_id) REFERENCES person ON DELETE CASCADE;

ALTER TABLE person_interest
    ADD FOREIGN KEY (person_id) REFERENCES person ON DELETE CASCADE,
    ADD FOREIGN KEY (tag_id) REFERENCES tag;

ALTER TABLE study_at
    ADD FOREIGN KEY (person_id) REFERENCES person ON DELETE CASCADE,
    ADD FOREIGN KEY (university_id) REFERENCES organisation;

ALTER TABLE work_at
    ADD FOREIGN KEY (person_id) REFERENCES person ON DELETE CASCADE,
    ADD FOREIGN KEY (company_id) REFERENCES organisation;

ALTER TABLE knows
    ADD FOREIGN KEY (person_id) REFERENCES person,
    ADD FOREIGN KEY (friend_id) REFERENCES person;

ALTER TABLE forum
    ADD FOREIGN KEY (moderator_id) REFERENCES person;

ALTER TABLE forum_tag
    ADD FOREIGN KEY (forum_id) REFERENCES forum ON DELETE CASCADE,
    ADD FOREIGN KEY (tag_id) REFERENCES tag;

ALTER TABLE membership
    ADD FOREIGN KEY (forum_id) REFERENCES forum,
    ADD FOREIGN KEY (person_id) REFERENCES person;

ALTER TABLE message
    ADD FOREIGN KEY (creator_id) REFERENCES person,
    ADD FOREIGN KEY (country_id) REFERENCES place,
    ADD FOREIGN KEY (forum_id) REFERENCES forum,
    ADD FOREIGN KEY (parent_id) REFERENCES message;

ALTER TABLE message_tag
    ADD FOREIGN KEY (message_id) REFERENCES message ON DELETE CASCADE,
    ADD FOREIGN KEY (tag_id) REFERENCES tag;

ALTER TABLE likes
    ADD FOREIGN KEY (message_id) REFERENCES message,
    ADD FOREIGN KEY (person_id) REFERENCES person;
