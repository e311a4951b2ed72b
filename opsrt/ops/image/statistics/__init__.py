"""Histograms, moments, extrema and integral images."""
