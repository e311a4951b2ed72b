"""Records the NumPy calls of a Python function as IR nodes."""
