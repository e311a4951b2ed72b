"""Benchmarks of ``opsrt/ops``."""
