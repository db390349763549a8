CALL snb.ins3_like_comment(:personId, :commentId, :creationDate)
