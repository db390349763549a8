SELECT * FROM snb.ic7_recent_likers(:personId)
