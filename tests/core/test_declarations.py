from typing import Literal

import numpy as np
import pytest
from numpy.typing import NDArray

import opsrt

declare_elementwise = opsrt.op(shape=lambda x: x, dtype=lambda x: x)


def unannotated(x): ...
def array_attribute(x: opsrt.Floats, *, y: opsrt.Floats): ...
def unsupported_type(x: opsrt.Floats, *, y: dict): ...
def bad_default(x: opsrt.Floats, *, y: int = 0.5): ...
def misnamed(y: opsrt.Floats): ...


type Tree = int | tuple[Tree, ...]
type Cycle = opsrt.Floats | Cycle


def recursive_attribute(x: opsrt.Floats, *, y: Tree): ...
def recursive_input(x: Cycle): ...
def recursive_result(x: opsrt.Floats) -> Cycle: ...


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (unannotated, "annotation"),
        (array_attribute, "before the"),
        (unsupported_type, "dict"),
        (bad_default, "default"),
        (misnamed, "shape calculator takes x"),
        (recursive_attribute, "'y' is annotated with a recursive type alias"),
        (recursive_input, "'x' is annotated with a recursive type alias"),
        (recursive_result, "the result is annotated with a recursive type alias"),
    ],
)
def test_invalid_declaration_is_rejected(kernel, message):
    with pytest.raises(opsrt.DeclarationError, match=f"{kernel.__name__}: .*{message}"):
        declare_elementwise(kernel)


def test_name_is_unique_within_a_package():
    def duplicate(x: opsrt.Floats): ...

    declare_elementwise(duplicate)
    duplicate.__module__ += "_sibling"
    with pytest.raises(opsrt.DeclarationError, match="duplicate: the name is taken"):
        declare_elementwise(duplicate)


def test_module_can_redeclare_its_op():
    for factor in 2, 3:

        @declare_elementwise
        def multiply_by(x: NDArray[np.floating], *, factor: int = factor):
            return x * factor

    assert opsrt.call("multiply_by", 1.0) == 3
    with pytest.raises(opsrt.DTypeError):
        multiply_by(np.int8(1))
    with pytest.raises(opsrt.DeclarationError, match="array input"):
        multiply_by.gradient("factor")
    with pytest.raises(opsrt.DeclarationError, match="did you mean 'grad'"):
        multiply_by.gradient("x")(lambda grads: grads)


@pytest.mark.parametrize("jit", [False, True])
def test_kernel_results_are_validated(jit):
    @opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=jit)
    def widen_dtype(x: opsrt.Floats):
        return x.astype(np.float64)

    @opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=jit)
    def increment_input(x: opsrt.Floats):
        x += 1
        return x

    @opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=jit)
    def reverse_view(x: opsrt.Floats):
        return x[::-1]

    x = np.zeros(3, np.float32)
    with pytest.raises(opsrt.DTypeError, match=r"widen_dtype: .*float64"):
        widen_dtype(x)
    with pytest.raises(opsrt.OpError, match=r"increment_input: .*input"):
        increment_input(x)
    reverse_view(x)[:] = 5
    assert not x.any()


def test_untraceable_kernel_runs_on_numpy():
    @opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
    def branch_on_value(x: opsrt.Floats):
        return x if x[0] > 0 else -x

    assert branch_on_value([1.0, 2.0]).tolist() == [1, 2]
    assert branch_on_value([-1.0, 2.0]).tolist() == [1, -2]
    assert not opsrt.explain(branch_on_value, np.ones(2)).is_compiled


def test_type_aliases_are_expanded():
    type Vector[T] = NDArray[T]
    type Mode = Literal["up", "down"]

    @opsrt.op(shape=lambda x: x, dtype=lambda x: x)
    def aliased(x: Vector[np.uint8] | opsrt.Floats, *, mode: Mode = "up"):
        return x.copy()

    assert set(aliased.slots[0].dtypes) == {"uint8", "float16", "bfloat16", "float32", "float64"}
    with pytest.raises(opsrt.ArgumentError, match="'mode' needs"):
        aliased(np.uint8([1]), mode="left")


def test_only_kernel_annotations_are_evaluated():
    def shape(x: Unimported):  # noqa: F821
        return x

    def kernel(x: Unimported):  # noqa: F821
        return x + 1

    with pytest.raises(opsrt.DeclarationError, match="Unimported"):
        opsrt.op(shape=shape, dtype=shape)(kernel)
    assert opsrt.trace(kernel, opsrt.Spec((1,), "int64"))([1]).tolist() == [2]
    kernel.__annotations__ = {"x": opsrt.Int64}
    assert opsrt.op(shape=shape, dtype=shape)(kernel)([1]).tolist() == [2]
