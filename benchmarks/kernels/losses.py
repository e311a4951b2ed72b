"""Turns a kernel into a scalar function, whose gradient can be taken."""

from benchmarks.kernels.corpus import KERNELS


def list_differentiable_names():
    """Return the names of the differentiable kernels, without the loops over scalars."""
    return [
        name
        for name, kernel in KERNELS.items()
        if kernel.is_differentiable and not kernel.is_scalar_loop
    ]


def list_float_indices(arrays):
    return tuple(index for index, array in enumerate(arrays) if array.dtype.kind == "f")


def make_loss(function):
    """Return the squared distance of `function`'s outputs from 0.1, for arrays of any library."""

    def compute_loss(*inputs):
        result = function(*inputs)
        outputs = result if isinstance(result, tuple) else [result]
        return sum(((output - 0.1) ** 2).sum() for output in outputs)

    return compute_loss
