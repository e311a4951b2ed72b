"""Ops that reshape, slice, join and pad arrays."""
