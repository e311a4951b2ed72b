"""Ops, graphs and fused functions on Dask arrays, computed chunk by chunk."""

from opsrt.dask.chunks import get_chunked_spec
from opsrt.dask.dispatch import call_function

__all__ = ["call_function", "get_chunked_spec"]
