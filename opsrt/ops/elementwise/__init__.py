"""Ops that compute each output element from the input elements at the same index."""
