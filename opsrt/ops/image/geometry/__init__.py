"""Resizes, crops, warps and patch extraction."""
