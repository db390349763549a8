SELECT * FROM snb.is1_profile(:personId)
