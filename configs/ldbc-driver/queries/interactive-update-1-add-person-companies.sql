CALL snb.add_to_person(:personId, 'company', CAST(:organizationId AS text), :worksFromYear)
