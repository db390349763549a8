CALL snb.add_to_person(:personId, 'university', CAST(:organizationId AS text), :studiesFromYear)
