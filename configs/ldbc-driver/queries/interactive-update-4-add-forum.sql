CALL snb.ins4_add_forum(:forumId, :forumTitle, :creationDate, :moderatorPersonId, '{}')
