SELECT * FROM snb.ic2_friend_messages(:personId, :maxDate)
