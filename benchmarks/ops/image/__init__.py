"""Benchmarks of ``opsrt/ops/image``."""
