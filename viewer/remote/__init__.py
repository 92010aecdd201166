"""A URL in, a local mirror out. Only `hub` and the modules below it load a network library."""
