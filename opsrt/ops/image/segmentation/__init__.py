"""Thresholds that are derived from an image, and the regions of a mask."""
