CALL snb.ins5_add_member(:forumId, :personId, :joinDate)
