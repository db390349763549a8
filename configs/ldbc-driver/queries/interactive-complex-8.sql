SELECT * FROM snb.ic8_recent_replies(:personId)
