CALL snb.add_to_person(:personId, 'language', :language)
