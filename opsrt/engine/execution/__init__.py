"""Runs partitioned graphs, on the interpreter or as compiled loops."""
