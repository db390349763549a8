SELECT * FROM snb.ic12_experts(:personId, :tagClassName)
