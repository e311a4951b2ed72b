"""Elementwise functions of operands that broadcast: ufuncs, ``where`` and casts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from opsrt.engine.ir.dims import broadcast_shapes
from opsrt.engine.ir.indices import Position, Region, broadcast_position, broadcast_region
from opsrt.engine.ir.node import (
    Cropped,
    LoopBuilder,
    Lowering,
    ModelBuilder,
    Node,
    Primitive,
    Traced,
    ValueName,
)
from opsrt.engine.ir.types import Array, DType, convert_array
from opsrt.engine.primitives.derivatives import DERIVATIVES
from opsrt.errors import GradientError

# These have one implementation in `engine.math`, which both engines run.
TRANSCENDENTAL_FUNCTIONS = frozenset(
    {"exp", "exp2", "expm1", "expit", "log", "log2", "log10", "log1p", "logit", "logaddexp"}
    | {"logaddexp2", "power", "cbrt", "hypot", "erf", "erfc", "ndtr"}
    | {"sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"}
    | {"sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"}
)


class ElementwiseParams(NamedTuple):
    """``function`` names a NumPy ufunc or a key of ``_FUNCTIONS``. Operands have its input dtypes.

    ``detail`` is the ufunc itself if it is not NumPy's, or the identifier of a gradient's seed.
    """

    function: str
    dtype: DType
    detail: Any = None


def scale_cotangent(cotangent: Any, derivative: Any) -> Any:
    """Return the product, which is zero for a zero cotangent even if ``derivative`` is infinite."""
    return np.where(cotangent == 0, cotangent, cotangent * derivative)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": np.where,
    "copy": lambda array: array,
    "real": np.real,
    "imag": np.imag,
    "scale_cotangent": scale_cotangent,
}


def _make_complex(dtype: DType, real: Array, imaginary: Array) -> Array:
    result = np.empty(np.broadcast_shapes(real.shape, imaginary.shape), dtype)
    result.real, result.imag = real, imaginary
    return result


def _apply_to_vectors(function: Callable[..., Array], shape: Any, *arrays: Array) -> Array:
    """Apply ``function`` to contiguous vectors, since NumPy's loop may depend on the strides."""
    vectors = [(x if x.shape == shape else np.broadcast_to(x, shape)).ravel() for x in arrays]
    return function(*vectors).reshape(shape)


def is_transcendental(node: Node) -> bool:
    return node.params.function in TRANSCENDENTAL_FUNCTIONS and node.dtype.char in "fd"


class Elementwise(Primitive):
    name = "elementwise"
    crops_strided_regions = True

    def describe(self, node: Node) -> str:
        return str(node.params.function)

    def infer(self, operands: tuple[Node, ...], params: ElementwiseParams) -> tuple[Any, DType]:
        shapes = [operand.shape for operand in operands if operand.shape != ()]
        if len(shapes) == 1:
            return shapes[0], params.dtype
        return None if None in shapes else broadcast_shapes(*shapes), params.dtype

    def decompose(self, node: Node) -> Node:
        return node.operands[0] if node.params.function in ("seed", "stop_gradient") else node

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        name, dtype, detail = node.params
        if name == "cast":
            return partial(convert_array, dtype=dtype)
        if name == "bitcast":
            return lambda array: np.asarray(array).view(dtype)
        if name == "complex":
            return partial(_make_complex, dtype)
        if is_transcendental(node):
            from opsrt.engine.math import IMPLEMENTATIONS

            return partial(_apply_to_vectors, IMPLEMENTATIONS[name], node.shape)
        function: Callable[..., Any] = detail or _FUNCTIONS.get(name) or getattr(np, name)
        if name not in _FUNCTIONS and (detail or node.operands[0].dtype.kind == "c"):
            return partial(_apply_to_vectors, function, node.shape)
        return function if node.shape else lambda *arrays: np.asarray(function(*arrays), dtype)

    def crop(self, node: Node, region: Region) -> Cropped:
        return [(x, broadcast_region(region, x.shape)) for x in node.operands], node.params

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int:
        return axis + len(node.shape) - len(node.operands[operand_index].shape)

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced | None:
        if params.function not in DERIVATIVES:
            raise GradientError(f"there is no gradient through {params.function}")
        rule = DERIVATIVES[params.function][index]
        if rule is None:
            return None
        if cotangent.itemsize < 4:  # half precision is differentiated in float32
            cotangent, result, *operands = (
                x.astype(np.float32) if x.dtype == cotangent.dtype else x
                for x in (cotangent, result, *operands)
            )
        derivative = rule(result, *operands)
        if type(derivative) in (int, float):  # a scalar tracer is an instance of float too
            return cotangent if derivative == 1 else cotangent * derivative
        if derivative.dtype == np.bool:
            return np.where(derivative, cotangent, 0)
        scaling = ElementwiseParams("scale_cotangent", cotangent.dtype)
        return cotangent.bind(self, scaling, derivative.astype(cotangent.dtype, copy=False))

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        values = []
        for operand in node.operands:
            values.append((yield operand, broadcast_position(position, operand.shape)))
        return body.add_elementwise(node, values)

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return builder.add_elementwise(node, operand_names)


ELEMENTWISE = Elementwise()


def apply_function(function: str, dtype: DType, *operands: Node) -> Node:
    return ELEMENTWISE(*operands, params=ElementwiseParams(function, dtype))


def cast_node(node: Node, dtype: Any) -> Node:
    return node if node.dtype == dtype else apply_function("cast", np.dtype(dtype), node)
