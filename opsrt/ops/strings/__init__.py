"""Ops on text and bytes. Most copy the strings to one byte buffer and process that."""
