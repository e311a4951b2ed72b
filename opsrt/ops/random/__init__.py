"""Random ops. Each is a deterministic function of its ``seed``."""
