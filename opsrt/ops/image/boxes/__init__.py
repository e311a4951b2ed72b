"""Ops on bounding boxes."""
