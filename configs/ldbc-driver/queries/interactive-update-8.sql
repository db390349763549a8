CALL snb.ins8_add_friendship(:person1Id, :person2Id, :creationDate)
