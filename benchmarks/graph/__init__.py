"""Benchmarks of ``opsrt/graph``."""
