"""Benchmarks of ``opsrt/core``."""
