"""An implementation that is a folder of SQL, shipped or a user's."""
