"""Benchmarks of ``opsrt/formats``."""
