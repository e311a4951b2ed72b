"""Registers a function as a custom op, with a fake kernel and an autograd formula."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any

import torch
from torch._library.custom_ops import CustomOpDef
from torch.autograd import forward_ad
from torch.utils._pytree import tree_leaves

import opsrt
from opsrt.errors import ArgumentError, GradientError
from opsrt.torch import schema
from opsrt.torch.bound_call import BoundCall, map_tensors
from opsrt.torch.symbolic_shapes import infer_symbolic_outputs
from opsrt.torch.tensors import to_array, to_tensors, to_torch_dtype

_library = torch.library.Library("opsrt", "FRAGMENT")
_NUMBER_TYPES = (int, float, complex, torch.SymInt, torch.SymFloat)
_PLACEHOLDER = torch.Tensor()  # marks the position of a saved tensor among the saved arguments


class _Kernels:
    """The forward and backward custom ops for ``function``, and their implementations."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._function, self._signature = function, schema.get_signature(function)
        self.parameters = schema.list_parameters(function)
        self.output_count = schema.get_output_count(function)
        parameters = schema.format_parameters(self.parameters)
        returns = "Tensor[]"
        if self.output_count is not None:
            returns = f"({', '.join(['Tensor'] * self.output_count)})"
        self.forward_op = _define_op(
            name, f"({parameters}) -> {returns}", self._run_forward, self._infer_forward
        )
        self.forward_op.register_autograd(self._backward, setup_context=self._save_inputs)
        # The gradient is a custom op too, so that PyTorch can trace the backward pass.
        parameters = ", ".join(filter(None, ["Tensor[] _cotangents, int[] _indices", parameters]))
        self._backward_op = _define_op(
            f"_{name}_backward", f"({parameters}) -> Tensor[]", self._run_vjp, self._infer_vjp
        )

    def _bind_arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> BoundCall:
        return BoundCall(self._function, self._signature, self.parameters, args, kwargs)

    def _pack_outputs(self, tensors: list[torch.Tensor]) -> Any:
        """Return ``tensors`` in the form that the forward op's schema declares."""
        if self.output_count is None:
            return tensors
        return tensors[0] if self.output_count == 1 else tuple(tensors)

    def _run_forward(self, /, *args: Any, **kwargs: Any) -> Any:
        call = self._bind_arguments(args, kwargs)
        arrays = list(map(to_array, call.tensors))
        return self._pack_outputs(to_tensors(call.run(*arrays), arrays))

    def _infer_forward(self, /, *args: Any, **kwargs: Any) -> Any:
        call = self._bind_arguments(args, kwargs)
        device = "meta" if any(tensor.device.type == "meta" for tensor in call.tensors) else "cpu"
        outputs = [
            torch.empty(sizes, dtype=to_torch_dtype(dtype), device=device)
            for sizes, dtype in infer_symbolic_outputs(call)
        ]
        return self._pack_outputs(outputs)

    def _run_vjp(
        self, cotangents: list[torch.Tensor], indices: list[int], /, *args: Any, **kwargs: Any
    ) -> list[torch.Tensor]:
        """Return the gradients of the tensors at ``indices``, given each float output's."""
        call = self._bind_arguments(args, kwargs)
        arrays = list(map(to_array, call.tensors))

        def compute_float_outputs(*variables: Any) -> list[Any]:
            inputs = dict(enumerate(arrays)) | dict(zip(indices, variables, strict=True))
            return [x for x in call.run(*inputs.values()) if x.dtype.kind not in "biu"]

        _, pullback = opsrt.vjp(compute_float_outputs, *(arrays[index] for index in indices))
        cotangent_arrays = list(map(to_array, cotangents))
        return to_tensors(pullback(cotangent_arrays), [*arrays, *cotangent_arrays])

    def _infer_vjp(
        self, cotangents: list[torch.Tensor], indices: list[int], /, *args: Any, **kwargs: Any
    ) -> list[torch.Tensor]:
        tensors = self._bind_arguments(args, kwargs).tensors
        return [tensors[index].new_empty(tensors[index].shape) for index in indices]

    def _save_inputs(
        self, ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None
    ) -> None:
        ctx.args = [map_tensors(arg, lambda _: _PLACEHOLDER, arg) for arg in inputs]
        ctx.kwargs = keyword_only_inputs or {}
        tensors = self._bind_arguments(inputs, ctx.kwargs).tensors
        ctx.indices = [index for index, tensor in enumerate(tensors) if tensor.requires_grad]
        ctx.is_float_output = [x.is_floating_point() or x.is_complex() for x in tree_leaves(output)]
        ctx.save_for_backward(*tensors)

    def _backward(self, ctx: Any, *output_gradients: Any) -> tuple[Any, ...]:
        gradients = output_gradients[0] if self.output_count is None else output_gradients
        cotangents = [x for x, keep in zip(gradients, ctx.is_float_output, strict=True) if keep]
        tensors = iter(ctx.saved_tensors)
        args = [map_tensors(arg, lambda _: next(tensors), arg) for arg in ctx.args]
        computed = self._backward_op(cotangents, ctx.indices, *args, **ctx.kwargs)
        gradient_by_index, indices = dict(zip(ctx.indices, computed, strict=True)), count()
        return tuple(
            map_tensors(arg, lambda _: gradient_by_index.get(next(indices)), None)
            for arg in args[: len(ctx.needs_input_grad)]
        )


def _define_op(
    name: str, op_schema: str, kernel: Callable[..., Any], fake_kernel: Callable[..., Any]
) -> CustomOpDef:
    """Define ``torch.ops.opsrt.<name>``, which raises in forward-mode differentiation.

    PyTorch's own autograd kernel for a custom op drops tangents, which gives zero derivatives.
    """
    custom_op = torch.library.custom_op(f"opsrt::{name}", kernel, mutates_args=(), schema=op_schema)
    custom_op.register_fake(fake_kernel)
    autograd_kernel = torch.library.get_kernel(f"opsrt::{name}", "AutogradCPU")

    def reject_tangents(keyset: Any, /, *args: Any, **kwargs: Any) -> Any:
        def check_tensor(tensor: torch.Tensor) -> None:
            if forward_ad.unpack_dual(tensor).tangent is not None:
                raise GradientError(
                    f"{name}: there are no forward-mode derivatives; use torch.autograd.grad"
                )

        for arg in args:
            map_tensors(arg, check_tensor, None)
        return autograd_kernel.call_boxed(keyset, *args, **kwargs)

    _library.impl(name, reject_tangents, "AutogradCPU", with_keyset=True)
    return custom_op


class RegisteredOp(CustomOpDef):
    """A custom op that takes Python numbers for tensors, and returns a single output unwrapped."""

    tensor_parameters: list[tuple[int, str]]  # each one's index and name
    returns_list: bool

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # torch.compile traces this method, so it uses plain Python only.
        positional = list(args)
        for index, name in self.tensor_parameters:
            container: Any = positional if index < len(positional) else kwargs
            key = index if index < len(positional) else name
            if (key == index or name in kwargs) and isinstance(container[key], _NUMBER_TYPES):
                kwargs[name + schema.SCALAR_SUFFIX], container[key] = container[key], None
        outputs = super().__call__(*positional, **kwargs)  # type: ignore[no-untyped-call]
        if not self.returns_list:
            return outputs
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _choose_name(function: Callable[..., Any]) -> str:
    """Return an unused identifier in ``torch.ops.opsrt``, based on the name of ``function``."""
    base_name = re.sub(r"\W|^\d", "_", getattr(function, "__name__", "graph"), flags=re.ASCII)
    names = (f"{base_name}_{version}" if version else base_name for version in count())
    return next(name for name in names if not hasattr(torch.ops.opsrt, name))


@cache
def register(op: Callable[..., Any] | str) -> CustomOpDef:
    """Return ``op`` as the custom op ``torch.ops.opsrt.<name>``, with a fake kernel and autograd.

    Args:
        op: An op or its name, a fused function, or a graph. The custom op takes a variadic input
            as one list of tensors.
    """
    if isinstance(op, str):
        return register(opsrt.get(op))
    if not callable(op):
        raise ArgumentError(f"register needs an op, a fused function or a graph, got {op!r}")
    kernels = _Kernels(op, _choose_name(op))
    custom_op: Any = kernels.forward_op
    custom_op.__class__ = RegisteredOp
    custom_op.returns_list = kernels.output_count is None
    custom_op.tensor_parameters = [
        (index, parameter.name)
        for index, parameter in enumerate(kernels.parameters)
        if parameter.type == schema.TENSOR
    ]
    return kernels.forward_op
