"""Benchmarks of ``opsrt/ops/indexing``."""
