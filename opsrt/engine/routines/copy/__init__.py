"""Strided copies and row gathers."""
