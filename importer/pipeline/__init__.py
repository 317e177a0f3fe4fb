"""The verbs, which are also the Python API."""
