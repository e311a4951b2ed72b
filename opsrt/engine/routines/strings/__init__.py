"""Conversion between string arrays and flat byte buffers."""
