"""Whole functions over the engine: graphs, fusion, gradients and reports."""
