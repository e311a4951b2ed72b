"""``opsrt.loop``: sequential Python loops that Numba compiles."""
