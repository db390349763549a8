SELECT * FROM snb.ic4_new_topics(:personId, :startDate, :durationDays)
