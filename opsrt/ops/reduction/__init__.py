"""Ops that combine elements along axes: reductions and scans."""
