"""Benchmarks of ``opsrt/engine``."""
