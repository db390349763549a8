CALL snb.add_tag('message', :postId, :tagId)
