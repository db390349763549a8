SELECT * FROM snb.ic5_new_groups(:personId, :minDate)
