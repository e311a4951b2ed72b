"""Byte offsets of the fields that compiled code reads from tuples and NumPy's objects."""

TUPLE_ITEMS_OFFSET = tuple.__basicsize__
# PyArrayObject is the object header, then data, ndim (padded), shape, strides and base.
ARRAY_DATA_OFFSET = object.__basicsize__
ARRAY_SHAPE_OFFSET = ARRAY_DATA_OFFSET + 16
ARRAY_STRIDES_OFFSET = ARRAY_DATA_OFFSET + 24
ARRAY_BASE_OFFSET = ARRAY_DATA_OFFSET + 32
# PyUFuncObject is the object header, then four ints, the loops, their data and their count.
UFUNC_LOOPS_OFFSET = object.__basicsize__ + 16
UFUNC_LOOP_COUNT_OFFSET = UFUNC_LOOPS_OFFSET + 16
