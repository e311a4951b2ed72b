"""Accumulation by index: the basis of segments, scatters and histograms."""
