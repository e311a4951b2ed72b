"""Transformations of the IR: simplification, cropping, partitioning and autodiff."""
