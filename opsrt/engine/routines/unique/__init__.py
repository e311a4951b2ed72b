"""Factorization of an array into its distinct values."""
