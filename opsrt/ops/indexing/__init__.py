"""Ops that read or write at given indices: gathers, scatters, segments and counts."""
