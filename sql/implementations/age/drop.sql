SELECT drop_graph('@schema@', true);
