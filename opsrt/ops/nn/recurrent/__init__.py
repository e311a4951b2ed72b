"""Recurrent cells, and the layers that apply them to sequences."""
