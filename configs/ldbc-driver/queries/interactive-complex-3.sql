SELECT * FROM snb.ic3_visitors(:personId, :countryXName, :countryYName, :startDate, :durationDays)
