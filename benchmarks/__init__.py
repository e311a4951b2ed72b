"""Times opsrt beside its peers: ``python -m benchmarks``."""
