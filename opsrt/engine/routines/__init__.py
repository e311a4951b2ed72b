"""Kernel building blocks that have hand-scheduled loops of their own."""
