"""Colour space conversions and colour adjustments."""
