"""The NumPy engine of ``accumulate_at``."""

import math

import numpy as np

from opsrt.engine.ir.types import Shape
from opsrt.runtime.buffers import Array

_TILE_SIZE = 1 << 16  # elements


def flatten_indices(indices: list[Array], sizes: Shape) -> tuple[Array, Array | slice]:
    """Return the flat row of each update that lies within ``sizes``, and an index of those updates.

    ``indices`` holds one vector of coordinates for each size.
    """
    columns = [index.astype(np.intp, copy=False) for index in indices]
    # As unsigned, a negative coordinate is too large.
    bounds = [(column.view(np.uintp), size) for column, size in zip(columns, sizes, strict=True)]
    in_range: Array | slice = slice(None)
    if any(column.max(initial=0) >= size for column, size in bounds):
        in_range = np.all([column < size for column, size in bounds], 0)
    rows = columns[0][in_range]
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        rows = rows * size + column[in_range]
    return rows, in_range


@np.errstate(all="ignore")
def accumulate_numpy(
    target: Array,
    indices: list[Array],
    values: Array,
    combine: np.ufunc | None,
    corrections: Array | None,
) -> int:
    """Apply the updates tile by tile, and return how many were in range.

    If given, ``corrections`` accumulates the rounding errors of an addition or a subtraction.
    """
    sizes, row_width = target.shape[:-1], target.shape[-1]
    flat, table = target.reshape(-1), target.reshape(math.prod(sizes), row_width)
    tile_length, applied_count = max(_TILE_SIZE // max(row_width, 1), 1), 0
    for start in range(0, len(indices[0]), tile_length):
        tile = slice(start, start + tile_length)
        rows, in_range = flatten_indices([index[tile] for index in indices], sizes)
        updates = (values[tile][in_range] if values.ndim else values).astype(flat.dtype, copy=False)
        applied_count += len(rows)
        if combine is None and row_width == 1:
            flat[rows] = updates.ravel()
        elif combine is None:
            table[rows] = updates
        else:
            # The fast path of `ufunc.at` needs one-dimensional indices.
            offsets = rows[:, None] * row_width + np.arange(row_width) if row_width != 1 else rows
            offsets = offsets.ravel()
            if corrections is not None:
                terms = -updates if combine is np.subtract else updates
                terms = np.broadcast_to(terms, (len(rows), row_width))
                errors = _compute_rounding_errors(table, rows, terms)
                np.add.at(corrections.reshape(-1), offsets, errors.ravel())
            combine.at(flat, offsets, updates.ravel() if updates.ndim else updates[()])
            # Give every updated NaN the canonical payload, as the compiled engine does.
            if flat.dtype.kind == "f" and (flat.size > len(offsets) or np.isnan(flat).any()):
                flat[offsets[np.isnan(flat[offsets])]] = np.nan
    return applied_count


def _compute_rounding_errors(table: Array, rows: Array, terms: Array) -> Array:
    """Return the exact error of each ``table[rows[k]] += terms[k]``, without changing ``table``."""
    order = np.argsort(rows, kind="stable")
    starts = np.flatnonzero(np.diff(rows[order], prepend=-1))
    lengths = np.diff(starts, append=len(rows))
    errors = np.empty(terms.shape, terms.dtype)
    # Rows whose update counts are within a factor of two are padded and scanned together.
    length_classes = np.frexp(lengths)[1]
    for length_class in np.unique(length_classes):
        group = length_classes == length_class
        steps = np.arange(lengths[group].max())
        updates = order.take(starts[group, None] + steps, mode="clip")
        addends = terms[updates]
        sums = np.concatenate([table[rows[updates[:, :1]]], addends], 1).cumsum(1)
        before, after = sums[:, :-1], sums[:, 1:]
        rounded = after - before  # Knuth's TwoSum
        group_errors = (before - (after - rounded)) + (addends - rounded)
        is_real = steps < lengths[group, None]
        errors[updates[is_real]] = group_errors[is_real]
    return errors
