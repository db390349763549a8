CALL snb.add_to_person(:personId, 'interest', CAST(:tagId AS text))
