SELECT * FROM snb.ic6_related_tags(:personId, :tagName)
