SELECT * FROM snb.ic9_nearby_messages(:personId, :maxDate)
