"""The operations that the command line and the Python API share, one to a module."""
