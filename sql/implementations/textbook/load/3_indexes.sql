-- The primary keys.

ALTER TABLE place ADD PRIMARY KEY (id);
ALTER TABLE organisation ADD PRIMARY KEY (id);
ALTER TABLE tag_class ADD PRIMARY KEY (id);
ALTER TABLE tag ADD PRIMARY KEY (id);
ALTER TABLE person ADD PRIMARY KEY (id);
ALTER TABLE person_email ADD PRIMARY KEY (person_id, email);
ALTER TABLE person_language ADD PRIMARY KEY (person_id, language);
ALTER TABLE person_interest ADD PRIMARY KEY (person_id, tag_id);
ALTER TABLE study_at ADD PRIMARY KEY (person_id, university_id, class_year);
ALTER TABLE work_at ADD PRIMARY KEY (person_id, company_id, work_from);
ALTER TABLE knows ADD PRIMARY KEY (person_id, friend_id);
ALTER TABLE forum ADD PRIMARY KEY (id);
ALTER TABLE forum_tag ADD PRIMARY KEY (forum_id, tag_id);
ALTER TABLE membership ADD PRIMARY KEY (forum_id, person_id);
ALTER TABLE message ADD PRIMARY KEY (id);
ALTER TABLE message_tag ADD PRIMARY KEY (message_id, tag_id);
ALTER TABLE likes ADD PRIMARY KEY (message_id, person_id);

-- Every reference to a person, forum or message leads an index. The reads follow most of them,
-- and without one, reset.sql would scan the referring table for each row that it deletes.

CREATE INDEX ON knows (friend_id);
CREATE INDEX ON forum (moderator_id);
CREATE INDEX ON membership (person_id, joined_at);
CREATE INDEX ON message (creator_id, created_at);
CREATE INDEX ON message (forum_id);
CREATE INDEX ON message (parent_id);
CREATE INDEX ON likes (person_id);

-- What else the reads search by.

CREATE INDEX ON place (name);
CREATE INDEX ON tag (name);
CREATE INDEX ON tag (class_id);
CREATE INDEX ON person (first_name);
CREATE INDEX ON message (country_id, created_at);
CREATE INDEX ON message_tag (tag_id);
