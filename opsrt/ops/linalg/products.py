"""Products of vectors, matrices and tensors other than ``matmul``."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Arg, Floats, Like, Numbers, Rank, Shape
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.linalg.matmul import matmul
from opsrt.ops.shape.axes import draw_axes, normalize_axes, validate_rank

ContractedAxes = Annotated[tuple[int, ...], Arg("i", counted=True)]
# BLAS's codes for "not transposed" and "transposed" are 111 and 112.
TransposeFlag = Annotated[bool, Arg("i", extra_codes=((111, False), (112, True)))]
Vectors = Annotated[Numbers, Rank(1)]


@opsrt.op(shape=lambda *shapes: opsrt.broadcast_shapes(*shapes), dtype=lambda x: x, jit=True)
def axpy(
    x: Floats,
    y: Annotated[Floats, Like("x")],
    alpha: Annotated[Floats | None, Like("x"), Arg("t")] = None,
) -> Floats:
    """Return ``alpha * x + y``, as BLAS does. All three broadcast; ``alpha`` is 1 by default.

    >>> ops.axpy([1.0, 2.0], [10.0, 20.0], 3.0)
    array([13., 26.])
    """
    scaled = to_working_dtype(x) * (1 if alpha is None else to_working_dtype(alpha))
    return (scaled + to_working_dtype(y)).astype(x.dtype)


def _infer_cross_shape(x: Shape, y: Shape) -> Shape:
    if not {x[-1], y[-1]} <= {3, None}:
        raise opsrt.ShapeError(f"'x' and 'y' need a last axis of length 3, got shapes {x} and {y}")
    return (*opsrt.broadcast_shapes(x[:-1], y[:-1]), 3)


@opsrt.op(shape=_infer_cross_shape, dtype=lambda x: x, jit=True)
def cross(x: Vectors, y: Annotated[Vectors, Like("x")]) -> Numbers:
    """Return the cross products of the 3-vectors along the last axis. The other axes broadcast.

    >>> ops.cross([1, 0, 0], [0, 1, 0])
    array([0, 0, 1])
    """
    left, right = to_working_dtype(x), to_working_dtype(y)
    components = [
        left[..., first] * right[..., second] - left[..., second] * right[..., first]
        for first, second in ((1, 2), (2, 0), (0, 1))
    ]
    return np.stack(components, -1).astype(x.dtype)


def _partition_axes(rank: int, contracted: tuple[int, ...], name: str) -> tuple[Any, Any]:
    """Return the ``contracted`` axes as non-negative indices, and the remaining axes."""
    indices = normalize_axes(contracted, rank, name)
    return indices, tuple(axis for axis in range(rank) if axis not in indices)


def _infer_contraction_shape(
    x: Shape, y: Shape, x_axes: tuple[int, ...], y_axes: tuple[int, ...]
) -> Shape:
    x_contracted, x_free = _partition_axes(len(x), x_axes, "x_axes")
    y_contracted, y_free = _partition_axes(len(y), y_axes, "y_axes")
    opsrt.same_shape(
        x_axes=tuple(x[axis] for axis in x_contracted),
        y_axes=tuple(y[axis] for axis in y_contracted),
    )
    return validate_rank((*(x[axis] for axis in x_free), *(y[axis] for axis in y_free)))


@opsrt.op(shape=_infer_contraction_shape, dtype=lambda x: x, jit=True, aliases=["tensordot"])
def tensormmul(
    x: Numbers, y: Annotated[Numbers, Like("x")], x_axes: ContractedAxes, y_axes: ContractedAxes
) -> Numbers:
    """Sum the products of ``x`` and ``y`` over ``x_axes`` and ``y_axes``, as ``np.tensordot`` does.

    The result has the remaining axes of ``x``, then those of ``y``.

    >>> ops.tensormmul([[1, 2], [3, 4]], [10, 1], [0], [0])
    array([13, 24])
    """
    x_contracted, x_free = _partition_axes(x.ndim, x_axes, "x_axes")
    y_contracted, y_free = _partition_axes(y.ndim, y_axes, "y_axes")
    row_shape, column_shape = [x.shape[k] for k in x_free], [y.shape[k] for k in y_free]
    inner = math.prod(x.shape[axis] for axis in x_contracted)
    left = x.transpose(x_free + x_contracted).reshape(math.prod(row_shape), inner)
    right = y.transpose(y_contracted + y_free).reshape(inner, math.prod(column_shape))
    return matmul(left, right).reshape(row_shape + column_shape)


def _infer_gemm_shapes(
    alpha: Shape,
    matrices: tuple[Shape, ...],
    transpose_a: bool,
    transpose_b: bool,
    sizes: tuple[int, int, int] | None,
    batch_size: int | None,
) -> tuple[Shape, ...]:
    count = batch_size or len(matrices) // 2
    if len(matrices) != 2 * count:
        raise opsrt.ShapeError(
            f"'matrices' needs {batch_size or 'some'} left factors and as many right factors, "
            f"got {len(matrices)} arrays"
        )
    if None not in alpha and math.prod(size or 0 for size in alpha) not in (1, count):
        raise opsrt.ShapeError(f"'alpha' needs 1 or {count} elements, got shape {alpha}")
    shapes = []
    for left, right in zip(matrices[:count], matrices[count:], strict=True):
        row_count, left_inner = left[:: -1 if transpose_a else 1]
        right_inner, column_count = right[:: -1 if transpose_b else 1]
        actual = {"matrices": (row_count, column_count, left_inner)}
        if len({left_inner, right_inner} - {None}) > 1:
            raise opsrt.ShapeError(f"'matrices' of shapes {left} and {right} have no product")
        shapes.append(opsrt.same_shape(**actual, sizes=sizes or (None,) * 3)[:2])
    return tuple(shapes)


@opsrt.op(
    shape=_infer_gemm_shapes,
    dtype=lambda matrices: (np.result_type(*matrices),) * max(len(matrices) // 2, 1),
    jit=True,
)
def batched_gemm(
    alpha: Floats,
    beta: Floats,
    *matrices: Annotated[opsrt.Float32 | opsrt.Float64, Rank(2, 2)],
    transpose_a: TransposeFlag = False,
    transpose_b: TransposeFlag = False,
    sizes: tuple[int, int, int] | None = None,
    leading_dimensions: tuple[int, int, int] | None = None,
    batch_size: Annotated[int, opsrt.Between(1)] | None = None,
) -> tuple[Floats, ...]:
    """Return ``alpha[i] * a[i] @ b[i]`` for each i; ``matrices`` is every ``a``, then every ``b``.

    ``sizes`` (M, N, K) and ``batch_size`` are validated if given. BLAS's ``beta`` and
    ``leading_dimensions`` have no effect: an op never reads its outputs, and arrays have strides.
    ``matmul`` is simpler for matrices that are stacked in one array.

    >>> ops.batched_gemm(2.0, 0.0, np.ones((1, 3)), np.ones((3, 2)))
    (array([[6., 6.]]),)
    """
    count, dtype = len(matrices) // 2, np.result_type(*(matrix.dtype for matrix in matrices))
    scales = np.broadcast_to(alpha.reshape(-1).astype(dtype), (count,))
    return tuple(
        scales[index]
        * matmul(left, right, transpose_x=transpose_a, transpose_y=transpose_b).astype(dtype)
        for index, (left, right) in enumerate(zip(matrices[:count], matrices[count:], strict=True))
    )


@tensormmul.strategy
def _draw_contraction(draw: Any) -> dict[str, Any]:
    shape = draw.shape((0, 3))
    x_axes = draw_axes(draw, len(shape))
    free = tuple(min(size, 4) for size in draw.shape((0, 2)))
    y = draw.array("y", (*free, *(shape[axis] for axis in x_axes)))
    y_axes = tuple(range(-len(x_axes), 0))
    return {"x": draw.array("x", shape), "y": y, "x_axes": x_axes, "y_axes": y_axes}


@batched_gemm.strategy
def _draw_gemm(draw: Any) -> dict[str, Any]:
    count, size = draw.integer(1, 2), draw.size()
    return {
        "alpha": draw.array("alpha", (count,)),
        "beta": draw.array("beta", (count,)),
        "matrices": [draw.array("matrices", (size, size)) for _ in range(2 * count)],
        "sizes": draw.choice([(size,) * 3, None]),
        "batch_size": draw.choice([count, None]),
    }
