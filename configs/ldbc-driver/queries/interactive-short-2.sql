SELECT * FROM snb.is2_recent_messages(:personId)
