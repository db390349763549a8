SELECT * FROM snb.ic10_friend_suggestions(:personId, :month)
