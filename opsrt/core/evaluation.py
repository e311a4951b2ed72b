"""Runs a kernel that is not traced, and validates its results against the inferred specs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt.core.conversion import as_array
from opsrt.core.dtypes import Array
from opsrt.core.inference import InferredCall
from opsrt.engine.execution.steps import is_same_array, may_overlap
from opsrt.errors import DeclarationError
from opsrt.runtime import buffers
from opsrt.runtime.settings import get_settings


class Evaluator:
    """Calls the kernel of ``call`` on NumPy arrays."""

    def __init__(self, call: InferredCall) -> None:
        self._call, self._kernel, self._op = call, call.kernel, call.op
        self._takes_out = call.op.signature.takes_out
        if self._takes_out and not call.is_known:
            raise DeclarationError("a kernel that takes 'out' needs calculators that know its size")
        known_specs: list[Any] = [spec for spec in call.outputs if spec.is_known]
        self._allocator = buffers.OutputAllocator(known_specs)
        self._single_spec = None if call.has_multiple_outputs else call.outputs[0]

    def can_fill_out(self, arrays: Sequence[Array], out: Sequence[Array]) -> bool:
        """Return whether the kernel can write directly into the caller's ``out``."""
        for target in out:
            if not (self._takes_out and target.flags.c_contiguous and target.dtype.isnative):
                return False
            for index, array in enumerate(arrays):
                if may_overlap(array, target):
                    if index or not (self._op.inplace and is_same_array(array, target)):
                        return False
        return True

    def compute_views(self, arrays: Sequence[Array]) -> list[Array]:
        """Run a ``view=True`` kernel, whose outputs may share memory with ``arrays``."""
        self._call.check_inputs(arrays)
        return self._normalize_outputs(self._kernel(*arrays))

    @np.errstate(all="ignore")
    def compute_arrays(
        self, arrays: Sequence[Array], out: Sequence[Array] | None = None
    ) -> Sequence[Array]:
        """Run the kernel on read-only views of ``arrays``, and return outputs that alias nothing.

        ``out`` is passed to the kernel, and requires ``can_fill_out``.
        """
        if self._op.check_rule:
            self._call.check_inputs(arrays)
        read_only = []
        for array in arrays:
            view = array.view()
            view.setflags(False)  # type: ignore[call-arg]  # write=False is slower
            read_only.append(view)
        if self._takes_out:
            out = out or self._allocator.allocate(get_settings())
            packed = out[0] if self._single_spec else self._call.pack_outputs(out)
            returned = self._kernel(*read_only, out=packed)
            if returned is packed:
                return out
        else:
            if self._allocator.largest > get_settings().max_bytes:
                self._allocator.check()
            returned = self._kernel(*read_only)
        spec = self._single_spec
        if spec and type(returned) is np.ndarray and returned.flags.writeable:
            if returned.shape == spec.shape and returned.dtype == spec.dtype:
                return [returned]
        outputs, seen_ids = self._normalize_outputs(returned), set()
        # The inputs were read-only, so an output that is a view of one is read-only too.
        for index, array in enumerate(outputs):
            if not array.flags.writeable or id(array) in seen_ids:
                outputs[index] = buffers.full(array.shape, array, array.dtype)
            seen_ids.add(id(array))
        return outputs

    def _normalize_outputs(self, returned: Any) -> list[Array]:
        """Convert the kernel's return value to a validated list of arrays."""
        is_sequence = not self._single_spec and isinstance(returned, tuple | list)
        outputs = list(returned) if is_sequence else [returned]
        for index, output in enumerate(outputs):
            if output is None:
                raise DeclarationError("the kernel returned None")
            if type(output) is not np.ndarray:
                outputs[index] = as_array(output)
        self._call.validate_outputs(outputs, type(returned))
        return outputs
