"""Generates a social network with the shape and the file format of Datagen's."""
