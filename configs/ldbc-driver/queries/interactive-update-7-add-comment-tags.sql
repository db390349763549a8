CALL snb.add_tag('message', :commentId, :tagId)
