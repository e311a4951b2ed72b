"""Separable resampling from taps and weights, in a NumPy form and a compiled one."""
