"""Runs kernels: on NumPy, or as compiled loops. It knows arrays and nothing of ops."""
