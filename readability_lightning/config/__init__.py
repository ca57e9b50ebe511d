"""The edge: from config files, a command line or a Python call to a `Recipe`."""
