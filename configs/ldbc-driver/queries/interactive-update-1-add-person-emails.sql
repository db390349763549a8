CALL snb.add_to_person(:personId, 'email', :email)
