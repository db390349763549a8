-- The tables. Their keys and indexes are added after the rows, which loads faster.
--
-- bulk_loaded is true in the rows of the load and false in those that an insert added.
-- Only reset.sql reads it.

-- A city is part of a country, and a country of a continent.
CREATE TABLE place (
    id bigint NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    type text NOT NULL CHECK (type IN ('city', 'country', 'continent')),
    parent_id bigint
);

-- A university lies in a city, a company in a country.
CREATE TABLE organisation (
    id bigint NOT NULL,
    type text NOT NULL CHECK (type IN ('university', 'company')),
    name text NOT NULL,
    url text NOT NULL,
    place_id bigint NOT NULL
);

-- The classes form a tree.
CREATE TABLE tag_class (
    id bigint NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    parent_id bigint
);

CREATE TABLE tag (
    id bigint NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    class_id bigint NOT NULL
);

CREATE TABLE person (
    id bigint NOT NULL,
    first_name text NOT NULL,
    last_name text NOT NULL,
    gender text NOT NULL,
    birthday date NOT NULL,
    created_at timestamptz NOT NULL,
    location_ip text NOT NULL,
    browser_used text NOT NULL,
    city_id bigint NOT NULL,
    bulk_loaded boolean NOT NULL DEFAULT false
);

CREATE TABLE person_email (
    person_id bigint NOT NULL,
    email text NOT NULL
);

CREATE TABLE person_language (
    person_id bigint NOT NULL,
    language text NOT NULL
);

CREATE TABLE person_interest (
    person_id bigint NOT NULL,
    tag_id bigint NOT NULL
);

CREATE TABLE study_at (
    person_id bigint NOT NULL,
    university_id bigint NOT NULL,
    class_year integer NOT NULL
);

CREATE TABLE work_at (
    person_id bigint NOT NULL,
    company_id bigint NOT NULL,
    work_from integer NOT NULL
);

-- A friendship has a row in each direction, so a query need look only at person_id.
CREATE TABLE knows (
    person_id bigint NOT NULL,
    friend_id bigint NOT NULL,
    created_at timestamptz NOT NULL,
    bulk_loaded boolean NOT NULL DEFAULT false,
    CONSTRAINT two_persons CHECK (person_id <> friend_id)
);

CREATE TABLE forum (
    id bigint NOT NULL,
    title text NOT NULL,
    created_at timestamptz NOT NULL,
    moderator_id bigint NOT NULL,
    bulk_loaded boolean NOT NULL DEFAULT false
);

CREATE TABLE forum_tag (
    forum_id bigint NOT NULL,
    tag_id bigint NOT NULL
);

CREATE TABLE membership (
    forum_id bigint NOT NULL,
    person_id bigint NOT NULL,
    joined_at timestamptz NOT NULL,
    bulk_loaded boolean NOT NULL DEFAULT false
);

-- Posts and comments share their ids, so they share a table. A post has a forum and no parent.
-- A comment has a parent, the message that it replies to, and no forum of its own.
-- A photo is a post with an image_file and no content.
CREATE TABLE message (
    id bigint NOT NULL,
    created_at timestamptz NOT NULL,
    creator_id bigint NOT NULL,
    country_id bigint NOT NULL,
    forum_id bigint,
    parent_id bigint,
    location_ip text NOT NULL,
    browser_used text NOT NULL,
    language text,
    image_file text,
    content text,
    length integer NOT NULL,
    bulk_loaded boolean NOT NULL DEFAULT false,
    CONSTRAINT post_or_comment CHECK (num_nonnulls(forum_id, parent_id) = 1)
);

CREATE TABLE message_tag (
    message_id bigint NOT NULL,
    tag_id bigint NOT NULL
);

CREATE TABLE likes (
    message_id bigint NOT NULL,
    person_id bigint NOT NULL,
    created_at timestamptz NOT NULL,
    bulk_loaded boolean NOT NULL DEFAULT false
);
