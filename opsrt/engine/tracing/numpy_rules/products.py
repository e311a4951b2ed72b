"""Matrix and tensor products."""

import math
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from opsrt.engine.ir.dims import is_same_shape, is_static
from opsrt.engine.ir.indices import make_index
from opsrt.engine.ir.types import is_half
from opsrt.engine.primitives import MATMUL, RESHAPE, VIEW
from opsrt.engine.primitives.view import ViewParams
from opsrt.engine.tracing.numpy_rules.common import (
    cast_operand,
    copy_tracer,
    register_rule,
    register_with_out,
    require_support,
    to_shape,
)
from opsrt.engine.tracing.numpy_rules.ufuncs import promote_operands
from opsrt.engine.tracing.tracer import as_tracer
from opsrt.errors import ShapeError


def _finish_product(result: Any) -> Any:
    result = copy_tracer(result)
    result.is_scalar = not result.shape
    return result


@register_with_out(np.matmul)
def _multiply_matrices(x1: Any, x2: Any, /) -> Any:
    left, right = promote_operands(as_tracer(x1), as_tracer(x2))
    dtype = left.dtype
    if dtype.kind == "b":
        return _multiply_matrices(left.astype(np.float32), right.astype(np.float32)) > 0
    require_support(
        left.ndim and right.ndim and (dtype.kind in "iufc" or is_half(dtype)), "this rank or dtype"
    )
    rows, columns = (
        left[None] if left.ndim == 1 else left,
        right[:, None] if right.ndim == 1 else right,
    )
    rows, columns = (
        cast_operand(x, np.dtype(np.float32) if is_half(dtype) else dtype) for x in (rows, columns)
    )
    if (
        rows.ndim > 2 == columns.ndim
        and not rows.views
        and is_static(rows.shape + columns.shape)
        and columns.shape[0] > 4
    ):
        # One large product is faster than a stack of small ones.
        flat = rows.bind(RESHAPE, (math.prod(rows.shape[:-1]), rows.shape[-1])).bind(
            MATMUL, None, columns
        )
        product = flat.bind(RESHAPE, (*rows.shape[:-1], columns.shape[1]))
    else:
        product = rows.bind(MATMUL, None, columns)
    shape = (
        product.shape[:-2]
        + product.shape[-2:-1] * (left.ndim > 1)
        + product.shape[-1:] * (right.ndim > 1)
    )
    return _finish_product(
        cast_operand(product if len(shape) == product.ndim else product.bind(RESHAPE, shape), dtype)
    )


@register_rule(np.tensordot)
def _contract_axes(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_tracer(a), as_tracer(b)
    left_axes, right_axes = (
        (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(to_shape, axes)
    )
    left_axes, right_axes = (
        normalize_axis_tuple(left_axes, a.ndim),
        normalize_axis_tuple(right_axes, b.ndim),
    )
    sizes, right_sizes = (
        tuple(x.shape[k] for k in ks) for x, ks in ((a, left_axes), (b, right_axes))
    )
    if is_static(sizes + right_sizes) and not is_same_shape(sizes, right_sizes):
        raise ShapeError(f"the contracted axes need equal sizes, got {sizes} and {right_sizes}")
    left_rest, right_rest = (
        [k for k in range(x.ndim) if k not in ks] for x, ks in ((a, left_axes), (b, right_axes))
    )
    left_shape, right_shape = [a.shape[k] for k in left_rest], [b.shape[k] for k in right_rest]
    rows = a.transpose([*left_rest, *left_axes]).bind(
        RESHAPE, (math.prod(left_shape), math.prod(sizes))
    )
    columns = b.transpose([*right_axes, *right_rest]).bind(
        RESHAPE, (math.prod(right_sizes), math.prod(right_shape))
    )
    return (rows @ columns).bind(RESHAPE, (*left_shape, *right_shape))


@register_with_out(np.dot, np.ndarray.dot)
def _compute_dot(a: Any, b: Any) -> Any:
    a, b = as_tracer(a), as_tracer(b)
    if not (a.ndim and b.ndim):
        return a * b
    return a @ b if b.ndim <= 2 else _contract_axes(a, b, (-1, -2))


@register_rule(np.inner)
def _compute_inner(a: Any, b: Any, /) -> Any:
    a, b = as_tracer(a), as_tracer(b)
    return _finish_product(_contract_axes(a, b, (-1, -1))) if a.ndim and b.ndim else a * b


@register_with_out(np.vecdot)
def _compute_vector_dot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    operands: list[Any] = [as_tracer(x1), as_tracer(x2)]
    left, right = (np.moveaxis(x, axis, -1) for x in operands)
    return _finish_product((left.conj()[..., None, :] @ right[..., None])[..., 0, 0])


register_with_out(np.outer)(lambda a, b: as_tracer(a).reshape(-1, 1) * as_tracer(b).reshape(1, -1))
register_rule(np.vdot)(lambda a, b, /: as_tracer(a).reshape(-1).conj() @ as_tracer(b).reshape(-1))


@register_rule(np.cross)
def _compute_cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None
) -> Any:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    left, right = promote_operands(as_tracer(a), as_tracer(b))
    (ax, ay, az), (bx, by, bz) = np.unstack(left, axis=axisa), np.unstack(right, axis=axisb)
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axisc)


def _parse_subscripts(subscripts: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """Return the labels of each operand and of the result, with digits instead of an ellipsis."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms, hidden = [], ""
    for term, rank in zip(inputs.split(","), ranks, strict=True):
        count = rank - len(term) + 3 if "..." in term else 0
        terms.append(term.replace("...", string.digits[:count][::-1]))
        hidden = max(hidden, string.digits[:count][::-1], key=len)
        require_support(
            len(terms[-1]) == rank and f"a{term}".replace("...", "").isalpha(), "these subscripts"
        )
    letters = "".join(terms)
    if not arrow:
        output = "..." + "".join(
            sorted(x for x in letters if x.isalpha() and letters.count(x) == 1)
        )
    require_support("..." in output or not hidden, "an ellipsis that the output lacks")
    output = output.replace("...", hidden)
    require_support(len(set(output)) == len(output) and set(output) <= set(letters), "this output")
    return terms, output


def _arrange_axes(array: Any, labels: str, order: str) -> Any:
    """Return a view with an axis for each label of ``order``. A repeated label is a diagonal."""
    sizes = dict(zip(labels, array.shape, strict=True))
    require_support(
        is_same_shape(array.shape, tuple(sizes[x] for x in labels)), "a diagonal that is not square"
    )
    shape = tuple(sizes.get(label, 1) for label in order)
    return array.create_view(
        VIEW, ViewParams(shape, tuple(make_index(order.index(x)) for x in labels))
    )


def _keep_labels(array: Any, labels: str, kept: str) -> Any:
    """Sum over the labels that ``kept`` lacks, and return the axes in the order of ``kept``."""
    order = kept + "".join(label for label in dict.fromkeys(labels) if label not in kept)
    arranged = _arrange_axes(array, labels, order)
    return (
        arranged.sum(tuple(range(len(kept), len(order))), array.dtype)
        if order != kept
        else arranged
    )


def _contract_pair(
    left: Any, left_labels: str, right: Any, right_labels: str, needed: str
) -> tuple[Any, str]:
    """Multiply two operands, and sum over the labels that are not ``needed`` later."""
    shared = [label for label in dict.fromkeys(left_labels) if label in right_labels]
    batch, summed = ("".join(x for x in shared if (x in needed) == keep) for keep in (True, False))
    rows, columns = (
        "".join(x for x in dict.fromkeys(labels) if x in needed and x not in shared)
        for labels in (left_labels, right_labels)
    )
    left, right = (
        _keep_labels(left, left_labels, batch + rows + summed),
        _keep_labels(right, right_labels, batch + summed + columns),
    )
    labels, inner_shape = batch + rows + columns, left.shape[len(batch + rows) :]
    if not (
        rows
        and columns
        and summed
        and is_same_shape(inner_shape, right.shape[len(batch) :][: len(summed)])
    ):
        order = batch + rows + summed + columns
        products = _arrange_axes(left, batch + rows + summed, order) * _arrange_axes(
            right, batch + summed + columns, order
        )
        return _keep_labels(products, order, labels), labels
    row_shape, column_shape = (
        left.shape[len(batch) :][: len(rows)],
        right.shape[len(batch + summed) :],
    )
    left = left.bind(
        RESHAPE, (*left.shape[: len(batch)], math.prod(row_shape), math.prod(inner_shape))
    )
    right = right.bind(
        RESHAPE, (*right.shape[: len(batch)], math.prod(inner_shape), math.prod(column_shape))
    )
    product = left @ right
    return product.bind(RESHAPE, (*product.shape[:-2], *row_shape, *column_shape)), labels


@register_with_out(np.einsum)
def _evaluate_einsum(
    subscripts: Any, *operands: Any, optimize: Any = False, dtype: Any = None
) -> Any:
    require_support(type(subscripts) is str, "the sublist format")
    arrays = promote_operands(*map(as_tracer, operands))
    arrays = [cast_operand(array, np.dtype(dtype or array.dtype)) for array in arrays]
    require_support(arrays[0].dtype.kind != "b", "a boolean operand")
    terms, output = _parse_subscripts(subscripts, [array.ndim for array in arrays])
    result, labels = arrays[0], terms[0]
    for index in range(1, len(arrays)):
        result, labels = _contract_pair(
            result, labels, arrays[index], terms[index], output + "".join(terms[index + 1 :])
        )
    result = _keep_labels(result, labels, output)
    return result if len(arrays) == 1 and result.shape else _finish_product(result)
