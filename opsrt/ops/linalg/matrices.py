"""What the ops on batches of matrices share: shape rules, SciPy calls and test inputs."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import to_working_dtype

Matrices = Annotated[opsrt.Floats, opsrt.Rank(2)]
# OpenBLAS splits even a tiny solve over its threads, which takes milliseconds on a busy machine.
_MAX_SERIAL_SIZE = 128


def infer_square_shape(shape: Shape, name: str = "x") -> Shape:
    """Return ``shape``, which must be that of square matrices. ``name`` is the input's name."""
    if len(set(shape[-2:]) - {None}) > 1:
        raise opsrt.ShapeError(f"{name!r} needs square matrices, got shape {shape}")
    return shape


def check_finite(**arrays: Array) -> None:
    """Raise if one of the named ``arrays`` has a NaN or an infinity, which stall LAPACK."""
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise opsrt.ArgumentError(f"{name!r} needs finite values, got NaN or infinity")


def call_scipy(function_name: str, *arrays: Array, failure: str, **options: Any) -> Any:
    """Call ``scipy.linalg.<function_name>`` on ``arrays``, widened from half precision.

    ``failure`` is the message of the ``ArgumentError`` that replaces a ``LinAlgError``.
    """
    import scipy.linalg

    is_small = max(size for array in arrays for size in array.shape[-2:]) <= _MAX_SERIAL_SIZE
    try:
        with opsrt.limit_blas_threads() if is_small else nullcontext():
            return getattr(scipy.linalg, function_name)(*map(to_working_dtype, arrays), **options)
    except np.linalg.LinAlgError:
        raise opsrt.ArgumentError(failure) from None


def transpose_if(matrices: Array, is_transposed: bool) -> Array:
    return matrices.mT if is_transposed else matrices


def draw_matrices(draw: Any, name: str, shape: tuple[int, ...] | None = None) -> Array:
    """Draw well-conditioned matrices for the input ``name``; without ``shape``, square ones.

    They are diagonally dominant, and so are positive definite as read from one triangle.
    """
    if shape is None:
        shape = (*draw.shape((0, 2))[:2], *[min(draw.size(), 7)] * 2)
    matrices = draw.array(name, shape, low=-1, high=1)
    diagonal = (max(shape[-2:]) + 1) * np.eye(shape[-2], shape[-1])
    return np.asarray(matrices + diagonal.astype(matrices.dtype))


def draw_square_input(draw: Any) -> dict[str, Any]:
    return {"x": draw_matrices(draw, "x")}


def declare_matrix_function[**P](kernel: Callable[P, Array]) -> opsrt.Op[P, Array]:
    """Declare an op that maps each square matrix in ``x`` to one of the same shape and dtype."""
    declared = opsrt.op(
        shape=lambda x: infer_square_shape(x), dtype=lambda x: x, batch=lambda x: len(x) - 2
    )(kernel)
    declared.strategy(draw_square_input)
    return declared
