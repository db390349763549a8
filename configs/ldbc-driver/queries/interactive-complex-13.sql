SELECT * FROM snb.ic13_shortest_path(:person1Id, :person2Id)
