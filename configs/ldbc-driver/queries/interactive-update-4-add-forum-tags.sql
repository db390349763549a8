CALL snb.add_tag('forum', :forumId, :tagId)
