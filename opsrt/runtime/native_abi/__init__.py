"""Everything that depends on the internals of CPython, NumPy or Numba.

``self_check`` verifies the assumptions about CPython and NumPy once, and selects the NumPy engine
if one is wrong. ``numba_call`` verifies those about Numba for each function that it compiles.
"""
