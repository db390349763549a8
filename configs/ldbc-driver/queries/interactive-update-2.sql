CALL snb.ins2_like_post(:personId, :postId, :creationDate)
