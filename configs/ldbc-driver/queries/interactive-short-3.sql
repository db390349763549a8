SELECT * FROM snb.is3_friends(:personId)
