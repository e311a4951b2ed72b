"""Kernels as a NumPy user writes them, and their benchmarks."""
