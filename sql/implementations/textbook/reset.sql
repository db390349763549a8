-- Deletes what the inserts added, each row before those that it refers to.
-- Tags, emails, languages, interests, studies and jobs follow by ON DELETE CASCADE.

DELETE FROM likes WHERE NOT bulk_loaded;
DELETE FROM message WHERE NOT bulk_loaded;
DELETE FROM membership WHERE NOT bulk_loaded;
DELETE FROM forum WHERE NOT bulk_loaded;
DELETE FROM knows WHERE NOT bulk_loaded;
DELETE FROM person WHERE NOT bulk_loaded;
