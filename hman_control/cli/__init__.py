"""The hman command: a thin layer over the Python API."""
