"""An example of a rowhop benchmark in a package of its own."""
